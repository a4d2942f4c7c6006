// Most changes to bytes only break a text's syntax. Half of the changes here put one word in the place of another.

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

constexpr std::string_view awkward_words[] = {"0",
                                              "1",
                                              "2",
                                              "-1",
                                              "0.5",
                                              "17",
                                              "257",
                                              "65536",
                                              "1e9",
                                              "1e18",
                                              "1e308",
                                              "-1e308",
                                              "1e-320",
                                              "2147483648",
                                              "4294967296",
                                              "9007199254740993",
                                              "inf",
                                              "nan",
                                              "?",
                                              "[]",
                                              "[[]]",
                                              "[1]",
                                              "[[1]]",
                                              "[0, 1]",
                                              "[?, 1]",
                                              "[\"a\"]",
                                              "\"\"",
                                              "\"a\"",
                                              "true",
                                              "{a: 1}",
                                              "zeros([0, 2])",
                                              "spin",
                                              "binary",
                                              "gaussian",
                                              "categorical(3)"};

std::vector<std::string_view> words_of(std::string_view text) {
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  std::vector<std::string_view> words;
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), in_word)) != text.end(); at += words.back().size()) {
    words.emplace_back(at, std::find_if_not(at, text.end(), in_word));
  }
  return words;
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  const std::vector<std::string_view> words = words_of(text);
  if (words.empty() || random() % 2 == 0) return LLVMFuzzerMutate(data, size, most);

  const auto any_of = [&](const auto& choices) { return choices[random() % std::size(choices)]; };
  std::string_view old_word = any_of(words);
  // Numbers are the likeliest to leave a text that still reads.
  for (int tries = 0; tries < 3 && !std::isdigit(old_word.front()); ++tries) old_word = any_of(words);
  const std::string new_word(random() % 3 == 0 ? any_of(words) : any_of(awkward_words));
  text.replace(old_word.data() - text.data(), old_word.size(), new_word);
  return text.copy(reinterpret_cast<char*>(data), most);
}

#include "tools/nnp/lsp/connection.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "runtime/base/interrupt.h"
#include "runtime/io/text.h"
#include "tools/nnp/command.h"

namespace nnp::lsp {
namespace {

constexpr std::size_t max_header_bytes = 4096;
constexpr std::size_t max_message_bytes = 256 << 20;

std::size_t content_length(std::string_view headers) {
  constexpr std::string_view key = "content-length:";
  while (!headers.empty()) {
    const std::string_view line = io::take_line(headers);
    if (!io::lower_case(line).starts_with(key)) continue;
    const std::string_view digits = io::trimmed(line.substr(key.size()));
    std::size_t length = 0;
    const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), length);
    if (failure == std::errc{} && end == digits.data() + digits.size() && length <= max_message_bytes) return length;
    fail("a message's Content-Length is {}, and not a number of bytes up to {} MB", io::excerpt(digits),
         max_message_bytes >> 20);
  }
  throw Error("a message lacks its Content-Length")
      .with_note("`nnp lsp` speaks the Language Server Protocol, and is for an editor to start");
}

}  // namespace

bool Connection::read_more() {
  std::array<char, 1 << 16> chunk;
  for (;;) {
    check_interrupt();
    const ssize_t count = read(STDIN_FILENO, chunk.data(), chunk.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("cannot read standard input: {}", std::generic_category().message(errno));
    unread_.append(chunk.data(), count);
    return count > 0;
  }
}

std::optional<std::string> Connection::receive() {
  constexpr std::string_view empty_line = "\r\n\r\n";
  while (unread_.find(empty_line) == std::string::npos && unread_.size() < max_header_bytes) {
    if (!read_more()) return std::nullopt;
  }
  const std::size_t headers = std::min(unread_.find(empty_line), max_header_bytes);
  const std::size_t length = content_length(std::string_view(unread_).substr(0, headers));
  const std::size_t begin = headers + empty_line.size();
  while (unread_.size() < begin + length) {
    if (!read_more()) return std::nullopt;
  }
  std::string body = unread_.substr(begin, length);
  unread_.erase(0, begin + length);
  return body;
}

bool Connection::has_input() const {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return !unread_.empty() || poll(&input, 1, 0) > 0;
}

void Connection::send(Json message) {
  message["jsonrpc"] = "2.0";
  // A file's name need not be UTF-8.
  const std::string body = message.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::fputs(text("Content-Length: {}\r\n\r\n{}", body.size(), body).c_str(), stdout);
  tool::flush_output();
}

}  // namespace nnp::lsp

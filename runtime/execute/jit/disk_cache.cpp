#include "runtime/execute/jit/disk_cache.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SHA256.h>

#include <cstdlib>

#include "runtime/io/file.h"

namespace nnp::jit {
namespace {

constexpr std::size_t digest_size = 64;
constexpr std::uint64_t most_bytes = 64 << 20;

std::string cache_folder() {
  if (const char* chosen = std::getenv("NNP_CACHE")) return chosen;
  llvm::SmallString<128> home;
  return llvm::sys::path::cache_directory(home) ? std::string(home) + "/nnp/kernels" : "";
}

// pruneCache touches only files with this prefix.
std::string path_in(const std::string& folder, const std::string& name) { return folder + "/llvmcache-" + name; }

}  // namespace

std::string digest_of(const std::string& bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(bytes)), true);
}

std::optional<std::string> read_cached(const std::string& name) {
  const std::string folder = cache_folder();
  if (folder.empty()) return std::nullopt;
  const auto file = llvm::MemoryBuffer::getFile(path_in(folder, name), false, false, true);
  if (!file) return std::nullopt;
  const llvm::StringRef contents = (*file)->getBuffer();
  std::string object = contents.substr(digest_size).str();
  if (contents.take_front(digest_size) != digest_of(name + object)) return std::nullopt;
  return object;
}

void write_cached(const std::string& name, const std::string& object) {
  const std::string folder = cache_folder();
  if (folder.empty() || llvm::sys::fs::create_directories(folder, true, llvm::sys::fs::owner_all)) return;
  try {
    io::write_local_file(path_in(folder, name), digest_of(name + object) + object);
  } catch (const Error&) {
    return;
  }
  llvm::pruneCache(folder, {.MaxSizePercentageOfAvailableSpace = 0, .MaxSizeBytes = most_bytes});
}

}  // namespace nnp::jit

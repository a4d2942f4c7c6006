#include "runtime/io/file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <random>
#include <system_error>
#include <tuple>

#include "compiler/diagnostics/suggest.h"
#include "compiler/diagnostics/unicode.h"
#include "runtime/array/writer.h"
#include "runtime/base/array.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/ranks.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

namespace fs = std::filesystem;

constexpr double mebibyte = 1 << 20;
constexpr double max_size = 16384 * mebibyte;
// Real data packs by tens of times, and a bomb by a thousand.
constexpr double free_expansion = 128 * mebibyte;
constexpr double max_expansion = 200;
constexpr std::size_t chunk_size = 1 << 16;
constexpr int gzip_window = MAX_WBITS + 16;
constexpr std::string_view gzip_magic = "\x1F\x8B";

[[noreturn]] void fail_with_errno(std::string_view action, const std::string& path) {
  const std::string cause = std::generic_category().message(errno);
  Error error(text("cannot {} {:?}: {}", action, path, lower_case(cause)));
  if (path.find_first_of("\\\n\r\t") != std::string::npos)
    error.notes.emplace_back("folders are parted by `/`; in a string, a backslash starts an escape such as `\\n`");
  throw std::move(error);
}

void check_path(const std::string& path) {
  if (path.empty() || path.find('\0') != std::string::npos) fail("{} is not the name of a file", excerpt(path));
}

// A script's strings have their accents composed, but a name that came from a Mac has them apart.
std::string as_on_disk(const std::string& path) {
  fs::path found;
  for (const fs::path& part : fs::path(path)) {
    const fs::path apart = found / decomposed(part.string()).value_or(part.string());
    found /= part;
    if (apart != found && access(found.c_str(), F_OK) != 0 && access(apart.c_str(), F_OK) == 0) found = apart;
  }
  return found;
}

void check_size(const File& file, double size) {
  if (size > max_size) file.fail("it holds more than {} GiB, which is the limit", max_size / 1024 / mebibyte);
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

void read_all(const Descriptor& in, File& file) {
  std::array<char, chunk_size> chunk;
  for (ssize_t count = -1; count != 0;) {
    check_interrupt();  // which also ends the wait for a pipe
    if (in.number() < 0) fail_with_errno("read", file.name);
    count = read(in.number(), chunk.data(), chunk.size());
    if (count < 0 && errno != EINTR) fail_with_errno("read", file.name);
    file.bytes.append(chunk.data(), std::max<ssize_t>(count, 0));
    check_size(file, file.bytes.size());
  }
}

// Not by gzread, which drops whatever follows the packed data.
std::string gunzipped(const File& file) {
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> release(&stream, inflateEnd);
  std::string unpacked;
  std::array<char, chunk_size> chunk;
  for (std::string_view rest = file.bytes;;) {
    check_interrupt();
    const std::size_t offered = std::min(rest.size(), chunk_size);
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
      file.fail("the gzip data is {}", status == Z_BUF_ERROR ? "cut off" : "damaged");
    rest.remove_prefix(offered - stream.avail_in);
    unpacked.append(chunk.data(), chunk.size() - stream.avail_out);
    check_size(file, unpacked.size());
    file.check_expansion(unpacked.size(), file.bytes.size() - rest.size());
    if (status != Z_STREAM_END) continue;
    if (rest.find_first_not_of('\0') == std::string_view::npos) return unpacked;  // zeros are padding
    if (!rest.starts_with(gzip_magic))
      file.fail("it has {} after the end of its gzip data", counted(rest.size(), "byte"));
    inflateReset(&stream);
  }
}

std::string gzipped(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> release(&stream, deflateEnd);
  std::string packed;
  std::array<char, chunk_size> chunk;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    check_interrupt();
    // Near the limit on expansion, short blocks keep the file within it: each flush takes four bytes or more.
    const bool holds_back = !within_expansion_limit(stream.total_in + 2 * chunk_size, packed.size());
    const std::size_t offered =
        std::min(bytes.size(), holds_back ? static_cast<std::size_t>(4 * max_expansion) : chunk_size);
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    status = deflate(&stream, offered == bytes.size() ? Z_FINISH : holds_back ? Z_SYNC_FLUSH : Z_NO_FLUSH);
    bytes.remove_prefix(offered - stream.avail_in);
    packed.append(chunk.data(), chunk.size() - stream.avail_out);
  }
  return packed;
}

void write_all(const Descriptor& out, std::string_view bytes, const std::string& path) {
  check_interrupt();  // which ends the wait for a pipe
  if (out.number() < 0) fail_with_errno("write", path);
  while (!bytes.empty()) {
    const ssize_t count = write(out.number(), bytes.data(), std::min(bytes.size(), 256 * chunk_size));
    if (count < 0 && errno != EINTR) fail_with_errno("write", path);
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
    check_interrupt();
  }
}

// Where a chain of symbolic links leads, so that they stay links. The file there may not exist yet.
fs::path destination_of(fs::path path) {
  for (std::error_code no_link;;) {
    const fs::path next = fs::read_symlink(path, no_link);
    if (no_link) return path;
    path = path.parent_path() / next;
  }
}

// Passing the limit would raise SIGXFSZ, which ends a program that embeds nnp.
void check_size_limit(const std::string& path, std::size_t size) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur) return;
  fail("cannot write {:?}: it takes {} bytes, and this process may write files of {} (`ulimit -f`)", path, size,
       limit.rlim_cur);
}

// Gives the draft the old file's owner, mode and access list, or less access where that cannot be done.
void keep_access(int draft, const std::string& path, const struct stat& old) {
  // Some file systems keep no owners or modes, and only root may give a file away.
  const bool keeps_group = fchown(draft, old.st_uid, old.st_gid) == 0 || fchown(draft, -1, old.st_gid) == 0;
  constexpr const char* posix_list = "system.posix_acl_access";
  // The draft may have a list from its folder, which the old mode would bring into force.
  if (fremovexattr(draft, posix_list) != 0 && fgetxattr(draft, posix_list, nullptr, 0) > 0)
    fail_with_errno("write", path);
  std::string list(XATTR_SIZE_MAX, '\0');
  if (!keeps_group) {
    // Those in one group and not the other change class, so only what all could do is safe, and with a list nothing is.
    const mode_t shared = getxattr(path.c_str(), posix_list, nullptr, 0) > 0 ? 0 : old.st_mode & old.st_mode >> 3 & 7;
    fchmod(draft, (old.st_mode & 0700) | shared << 3 | shared);
    return;
  }
  fchmod(draft, old.st_mode & 0777);
  for (const char* name : {posix_list, "system.nfs4_acl"}) {
    const ssize_t size = getxattr(path.c_str(), name, list.data(), list.size());
    const bool failed =
        size < 0 ? errno != ENODATA && errno != ENOTSUP : fsetxattr(draft, name, list.data(), size, 0) != 0;
    if (failed) fail_with_errno("keep the access list of", path);
  }
}

// Writes beside the target and renames, which the file system does in one step. Where it can, it gives the draft no
// name until it is complete, so that a kill leaves nothing behind.
void replace(const std::string& path, std::string_view bytes, const struct stat* old) {
  check_size_limit(path, bytes.size());
  const fs::path target = destination_of(path);
  const fs::path folder = target.parent_path() / ".";
  const fs::path draft = folder / text(".nnp-{}-{:x}.part", getpid(), std::random_device()());
  const mode_t mode = old ? 0600 : 0666;
  const int nameless =
      access("/proc/self/fd", X_OK) == 0 ? open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode) : -1;
  const Descriptor out(nameless >= 0 ? nameless : open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  const auto check = [&](int status) {
    if (status != 0) fail_with_errno("write", path);
  };
  try {
    write_all(out, bytes, path);
    if (old) keep_access(out.number(), path, *old);
    check(fsync(out.number()));
    if (nameless >= 0) {
      check(linkat(AT_FDCWD, text("/proc/self/fd/{}", nameless).c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW));
    }
    check(rename(draft.c_str(), target.c_str()));
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

bool is_standard_output(const struct stat& file) {
  struct stat output{};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev && output.st_ino == file.st_ino;
}

void write_plain(const std::string& path, std::string_view bytes) {
  struct stat old{};
  if (stat(path.c_str(), &old) != 0) {
    if (errno != ENOENT) fail_with_errno("write", path);
    return replace(path, bytes, nullptr);
  }
  // Where /dev/stdout is a file, replacing it would lose all that was printed.
  if (is_standard_output(old)) return write_all(Descriptor(dup(STDOUT_FILENO)), bytes, path);
  // A pipe or a device has no contents to keep, and must not be replaced.
  if (!S_ISREG(old.st_mode)) return write_all(Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC)), bytes, path);
  if (access(path.c_str(), W_OK) != 0) fail_with_errno("write", path);
  replace(path, bytes, &old);
}

bool names_gzip(const fs::path& path) { return lower_case(path.extension().string()) == ".gz"; }

}  // namespace

Error File::error(const std::string& message) const { return Error(text("{}: {}", name, message)); }

Error File::error_at(std::size_t line, const std::string& message) const {
  return Error(text("{}:{}: {}", name, line, message));
}

void File::mention(std::size_t line, const std::string& message) const {
  if (warn) warn(error_at(line, message).message);
}

void File::leave_out_title(std::size_t line, std::string_view title) const {
  if (!warn) fail_at(line, "{} is no part of the data", excerpt(title));
  mention(line, text("{} is taken for a title, and left out", excerpt(title)));
}

std::size_t File::claimed_elements(const std::vector<std::size_t>& shape) const {
  try {
    return element_count(shape);
  } catch (const Error& refusal) {
    throw error(refusal.message);
  }
}

void File::check_expansion(double unpacked, double packed) const {
  if (within_expansion_limit(unpacked, packed)) return;
  fail("it expands past the limit for a compressed file, which is {} MiB plus {} times its size",
       free_expansion / mebibyte, max_expansion);
}

bool within_expansion_limit(double unpacked, double packed) {
  return unpacked <= free_expansion + max_expansion * packed;
}

File read_file(const std::string& path, Warn warn) {
  check_path(path);
  File file{.name = path, .warn = std::move(warn)};
  struct stat status{};
  const std::string place = as_on_disk(path);
  if (stat(place.c_str(), &status) != 0) fail_with_errno("read", path);
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode)) {
    fail("cannot read \"{}\": it is a {}", path, S_ISDIR(status.st_mode) ? "folder" : "device");
  }
  check_size(file, status.st_size);
  file.bytes.reserve(status.st_size);
  ask_for_huge_pages(file.bytes.data(), status.st_size);
  read_all(Descriptor(open(place.c_str(), O_RDONLY | O_CLOEXEC)), file);
  if (file.bytes.starts_with(gzip_magic)) file.bytes = gunzipped(file);
  return file;
}

void write_file(const std::string& path, std::string_view bytes) {
  do_once([&] { write_local_file(path, bytes); });
}

void write_local_file(const std::string& path, std::string_view bytes) {
  check_path(path);
  check_size({path}, bytes.size());
  if (names_gzip(path)) return write_plain(as_on_disk(path), gzipped(bytes));
  write_plain(as_on_disk(path), bytes);
}

std::string extension_of(const std::string& path) {
  const fs::path name = names_gzip(path) ? fs::path(path).stem() : fs::path(path);
  const std::string extension = name.extension().string();
  return extension.empty() ? "" : lower_case(extension.substr(1));
}

}  // namespace nnp::io

#include <zip.h>

#include <algorithm>
#include <memory>
#include <set>

#include "compiler/diagnostics/unicode.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

constexpr std::string_view suffix = ".npy";

Source source_of(std::string_view bytes) {
  Source source(zip_source_buffer_create(std::to_address(bytes.begin()), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

// Null if the source is no zip archive. The source outlives it.
Zip open_zip(const Source& source, int flags) {
  Zip zip(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (zip) zip_source_keep(source.get());
  return zip;
}

void extract(zip_t* zip, const zip_stat_t& entry, File& member) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> in(zip_fopen_index(zip, entry.index, 0), zip_fclose);
  if (!in) member.fail("it is encrypted, damaged, or packed by an unknown method");
  constexpr std::size_t chunk_size = 1 << 24;
  // One byte more than is promised, as the checksum is tested only by a read that meets the end.
  member.bytes.reserve(entry.size + 1);
  ask_for_huge_pages(member.bytes.data(), entry.size);
  member.bytes.resize(entry.size + 1);
  std::size_t done = 0;
  zip_int64_t count = 0;
  while ((count = zip_fread(in.get(), &member.bytes[done], std::min(chunk_size, member.bytes.size() - done))) > 0) {
    done += count;
    check_interrupt();
  }
  if (count < 0 || done != entry.size) member.fail("its data is damaged");
  member.bytes.pop_back();
}

void add_member(zip_t* zip, const std::string& name, std::string_view bytes) {
  constexpr zip_uint16_t first_day = 1 << 5 | 1;  // 1 January 1980
  Source source = source_of(bytes);
  const zip_int64_t index = zip_file_add(zip, text("{}{}", name, suffix).c_str(), source.get(), ZIP_FL_ENC_UTF_8);
  if (index < 0) fail("cannot save {}: that name is used twice, or is no name for an array", excerpt(name));
  std::ignore = source.release();  // the archive has it now
  zip_set_file_compression(zip, index, ZIP_CM_STORE, 0);
  zip_file_set_dostime(zip, index, 0, first_day, 0);
}

std::string contents_of(const Source& source) {
  zip_stat_t status;
  if (zip_source_stat(source.get(), &status) < 0 || zip_source_open(source.get()) < 0) throw std::bad_alloc();
  std::string bytes(status.size, '\0');
  zip_source_read(source.get(), bytes.data(), bytes.size());
  zip_source_close(source.get());
  return bytes;
}

}  // namespace

bool is_npz(const File& file) { return file.bytes.starts_with("PK\3\4") || file.bytes.starts_with("PK\5\6"); }

Members read_npz(const File& file) {
  if (!is_npz(file)) file.fail("this is not an npz file");
  const Source source = source_of(file.bytes);
  const Zip zip = open_zip(source, ZIP_RDONLY);
  if (!zip) file.fail("the archive is cut off or damaged");

  Members members;
  std::set<std::string> names;
  double unpacked = 0;
  for (zip_int64_t index = 0; index < zip_get_num_entries(zip.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(zip.get(), index, 0, &entry) < 0) file.fail("the archive is damaged");
    const std::string name = composed(entry.name).value_or(entry.name);
    if (!name.ends_with(suffix)) {
      throw file.error(text("it is a zip archive, but not an npz file: {} is no array", excerpt(name)))
          .with_note("unpack an archive, or save a workbook as CSV");
    }
    if (!names.insert(name).second) file.fail("it holds {} twice", excerpt(name));
    file.check_expansion(unpacked += entry.size, file.bytes.size());
    File member{.name = text("{}, member {}", file.name, excerpt(name))};
    extract(zip.get(), entry, member);
    members.push_back({name.substr(0, name.size() - suffix.size()), read_npy(member)});
  }
  return members;
}

std::string encode_npz(const Members& members) {
  if (members.empty()) fail("there is nothing to save");
  std::vector<std::string> arrays;
  arrays.reserve(members.size());
  for (const Member& member : members) arrays.push_back(encode_npy(member.data));

  const Source source = source_of({});
  Zip zip = open_zip(source, ZIP_TRUNCATE);
  if (!zip) throw std::bad_alloc();
  for (std::size_t index = 0; index < members.size(); ++index)
    add_member(zip.get(), members[index].name, arrays[index]);
  zip_register_cancel_callback_with_state(
      zip.get(), [](zip_t*, void*) -> int { return interrupt_requested(); }, nullptr, nullptr);
  if (zip_close(zip.get()) < 0) {
    check_interrupt();
    throw std::bad_alloc();
  }
  std::ignore = zip.release();  // closing freed it
  arrays.clear();
  return contents_of(source);
}

}  // namespace nnp::io

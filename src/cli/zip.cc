#include "cli/zip.h"

#include <zlib.h>

#include <cstring>

#include "core/allocator.h"
#include "core/error.h"
#include "io/bytes.h"

namespace ef::cli {
namespace {

constexpr std::string_view kFile = "PK\3\4", kEntry = "PK\1\2", kEnd = "PK\5\6";
constexpr uint16_t kVersion = 20, kUtf8Names = 1 << 11, kDeflated = 8, kFirstOfJanuary1980 = 0x21;

#pragma pack(push, 1)
// What a file's own header and its entry in the directory both say.
struct Member {
  uint16_t version = kVersion, flags = kUtf8Names, method = 0, time = 0, date = kFirstOfJanuary1980;
  uint32_t checksum, stored_bytes, bytes;
  uint16_t name_bytes, extra_bytes = 0;
};
struct Entry {
  uint16_t made_by = kVersion;
  Member member;
  uint16_t comment_bytes = 0, disk = 0, inner_attributes = 0;
  uint32_t outer_attributes = 0, offset;
};
struct End {
  uint16_t disk = 0, directory_disk = 0, count_here, count;
  uint32_t directory_bytes, directory_offset;
  uint16_t comment_bytes = 0;
};
#pragma pack(pop)

template <class Record>
Record take_record(io::Cursor& cursor, std::string_view signature) {
  if (cursor.take(signature.size()) != signature) cursor.corrupt("it is not a ZIP archive of under 4 GB");
  Record record;
  cursor.take(sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

template <class Record>
void append_record(std::string& bytes, std::string_view signature, const Record& record) {
  (bytes += signature).append(reinterpret_cast<const char*>(&record), sizeof record);
}

uint32_t checksum_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// What is corrupt fails its checksum.
std::string inflated(std::string_view stored, uint32_t bytes) {
  constexpr size_t kGreatestRatio = 1032;
  bytes = std::min<size_t>(bytes, stored.size() * kGreatestRatio);
  check_room(bytes, 1);
  std::string contents(bytes, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(stored.data())),
                  .avail_in = static_cast<uInt>(stored.size()),
                  .next_out = reinterpret_cast<Bytef*>(contents.data()),
                  .avail_out = bytes};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  return contents;
}

}  // namespace

void for_each_zipped(std::string_view archive, const std::string& source,
                     FunctionRef<void(std::string_view, std::string_view)> visit) {
  auto from = [&](size_t offset) { return io::Cursor(archive.substr(std::min(offset, archive.size())), source); };
  io::Cursor tail = from(archive.rfind(kEnd));
  auto end = take_record<End>(tail, kEnd);
  io::Cursor directory = from(end.directory_offset);
  for (int i = 0; i < end.count; ++i) {
    auto entry = take_record<Entry>(directory, kEntry);
    std::string_view name = directory.take(entry.member.name_bytes);
    directory.take(entry.member.extra_bytes + entry.comment_bytes);
    io::Cursor file = from(entry.offset);
    auto own = take_record<Member>(file, kFile);
    file.take(own.name_bytes + own.extra_bytes);
    std::string_view contents = file.take(entry.member.stored_bytes);
    std::string plain;
    if (entry.member.method == kDeflated) contents = plain = inflated(contents, entry.member.bytes);
    if (checksum_of(contents) != entry.member.checksum) file.corrupt("a checksum is wrong");
    visit(name, contents);
  }
}

void ZipWriter::add(std::string_view name, std::string_view contents) {
  if (files_.size() + contents.size() + name.size() > UINT32_MAX - UINT16_MAX || name.size() > UINT16_MAX ||
      ++count_ == UINT16_MAX) {
    fail(Code::ResourceExhausted, "an .npz file can hold at most 4 GB, in {} arrays", UINT16_MAX - 1);
  }
  auto bytes = static_cast<uint32_t>(contents.size());
  Member member{.checksum = checksum_of(contents),
                .stored_bytes = bytes,
                .bytes = bytes,
                .name_bytes = static_cast<uint16_t>(name.size())};
  append_record(directory_, kEntry, Entry{.member = member, .offset = static_cast<uint32_t>(files_.size())});
  directory_ += name;
  append_record(files_, kFile, member);
  (files_ += name) += contents;
}

std::string ZipWriter::finish() {
  End end{.count_here = count_,
          .count = count_,
          .directory_bytes = static_cast<uint32_t>(directory_.size()),
          .directory_offset = static_cast<uint32_t>(files_.size())};
  append_record(files_ += directory_, kEnd, end);
  return std::move(files_);
}

}  // namespace ef::cli

#include "io/table.h"

#include <snappy.h>

#include <utility>

#include "core/function_ref.h"
#include "io/bytes.h"
#include "io/file.h"

namespace ef::io {
namespace {

constexpr int64_t kFooterBytes = 48, kTrailerBytes = 5, kBlockBytes = 64 << 10;
constexpr std::string_view kMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
constexpr uint64_t kMaxKeyBytes = 1 << 16;

using Visit = FunctionRef<void(const std::string& key, std::string_view value)>;

// Reads the block whose offset and size are at `handle`, and gives where it ends. It must not start before `earliest`.
int64_t read_block(const File& file, Cursor& handle, int64_t earliest, Visit visit) {
  auto offset = static_cast<int64_t>(handle.varint()), size = static_cast<int64_t>(handle.varint());
  file.check_range(offset, size);
  std::string block = file.read(offset, size + kTrailerBytes);
  Cursor trailer(std::string_view(block).substr(size), file.path);
  bool compressed = trailer.take(1)[0] != 0;
  if (trailer.fixed32() != Crc32c().add(block.data(), size + 1).masked())
    trailer.corrupt("a block's checksum is wrong");
  int64_t end = offset + size;
  if (compressed) {
    std::string plain;
    if (!snappy::IsValidCompressedBuffer(block.data(), size) || !snappy::Uncompress(block.data(), size, &plain))
      trailer.corrupt("a block cannot be decompressed");
    size = std::ssize(block = std::move(plain));
  }
  if (size < 4 || offset < earliest) trailer.corrupt("a block is too short or misplaced");

  // The entries are followed by offsets for binary search, and then by their count.
  int64_t index_bytes = 4 * (int64_t{Cursor(std::string_view(block).substr(size - 4), file.path).fixed32()} + 1);
  if (index_bytes > size) trailer.corrupt("a block is shorter than its index");
  std::string key;
  for (Cursor entries(std::string_view(block).substr(0, size - index_bytes), file.path); !entries.rest.empty();) {
    uint64_t shared = entries.varint(), own = entries.varint(), value_bytes = entries.varint();
    if (shared > key.size() || shared > kMaxKeyBytes) entries.corrupt("a key shares too much with the one before");
    key.resize(shared);
    key += entries.take(own);
    visit(key, entries.take(value_bytes));
  }
  return end;
}

// Its keys share nothing with those before, so a search may start at any of them.
class Block {
 public:
  void add(std::string_view key, std::string_view value) {
    if (!entries_.empty()) append_fixed32(offsets_, entries_.size());
    for (size_t size : {size_t{0}, key.size(), value.size()}) append_varint(entries_, size);
    (entries_ += key) += value;
  }
  bool full() const { return std::ssize(entries_) >= kBlockBytes; }

  // Gives the block's handle.
  std::string append_to(std::string& file) const {
    size_t start = file.size();
    (file += entries_) += offsets_;
    append_fixed32(file, offsets_.size() / 4);
    std::string handle;
    append_varint(handle, start);
    append_varint(handle, file.size() - start);
    file += '\0';  // not compressed
    append_fixed32(file, Crc32c().add(&file[start], static_cast<int64_t>(file.size() - start)).masked());
    return handle;
  }

 private:
  std::string entries_, offsets_ = std::string(4, '\0');
};

}  // namespace

std::string encode_table(const Table& table) {
  std::string file;
  Block block, index;
  for (const auto& [key, value] : table) {
    block.add(key, value);
    if (block.full() || &key == &table.rbegin()->first) index.add(key, std::exchange(block, {}).append_to(file));
  }
  std::string footer = Block().append_to(file);  // no filters
  footer += index.append_to(file);
  footer.resize(kFooterBytes - kMagic.size());
  return (file += footer) += kMagic;
}

Table read_table(const std::string& path) {
  File file(path);
  std::string footer = file.read(std::max<int64_t>(file.size - kFooterBytes, 0), kFooterBytes);
  Cursor handles(footer, path);
  if (!footer.ends_with(kMagic)) handles.corrupt("it does not end as a checkpoint index does");
  handles.varint();  // the block of filters, which checkpoints leave empty
  handles.varint();
  Table table;
  int64_t read_to = 0;
  read_block(file, handles, 0, [&](const std::string&, std::string_view place) {
    Cursor handle(place, path);
    read_to =
        read_block(file, handle, read_to, [&](const std::string& key, std::string_view value) { table[key] = value; });
  });
  return table;
}

}  // namespace ef::io

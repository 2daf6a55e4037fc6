#include "ops/defs/table.h"

#include <cstring>

#include "loops/copy.h"
#include "loops/elementwise.h"
#include "loops/hash.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

void check_dtype(std::string_view what, const Tensor& given, DType wanted) {
  if (given.dtype() != wanted) invalid("{} has dtype {}, but the table needs {}", what, given.dtype(), wanted);
}

std::string key_text(const Tensor& keys, int64_t i) {
  return keys.dtype() == DType::String ? format("'{}'", excerpt(strings_of(keys)[i])) : format("{}", keys.int_at(i));
}

Tensor rows_at(const Tensor& rows, Ints& offsets, int64_t width) {
  Tensor picked = Tensor::empty(rows.dtype(), {offsets.size(), width});
  for (int64_t& offset : offsets) offset = offset < 0 ? -1 : offset * width;
  loops::gather_rows(picked, rows, offsets, width);
  return picked;
}

// TensorFlow takes a dense table's buckets from a checkpoint as they are, so each key must be where it would look.
uint64_t bucket_hash(const Tensor& keys, int64_t row, int64_t width) {
  uint64_t hash = 0;
  for (int64_t i = row * width; i < (row + 1) * width; ++i) {
    uint64_t part = keys.dtype() == DType::String ? loops::murmur_hash(strings_of(keys)[i]) : keys.int_at(i);
    hash = width == 1 ? part : hash ^ (part + 0x9E3779B97F4A7800 + (hash << 10) + (hash >> 4));
  }
  return hash;
}

std::pair<Tensor, Tensor> in_buckets(const Tensor& keys, const Tensor& values, const Buckets& buckets) {
  int64_t size = keys.dims()[0], width = keys.dims()[1], count = buckets.count;
  while (static_cast<double>(size) > static_cast<double>(count) * buckets.max_load) count = multiply_sizes(count, 2);
  check_room(count, sizeof(int64_t));
  Ints rows(count, -1);
  Tensor spread = loops::broadcast_to(buckets.empty_key, {count, width}).copy();
  for (int64_t row = 0, bytes = width * size_of(keys.dtype()); row < size; ++row) {
    uint64_t place = bucket_hash(keys, row, width) & (count - 1);
    for (uint64_t step = 1; rows[place] >= 0; ++step) place = (place + step) & (count - 1);
    rows[place] = row;
    copy_elements(keys.dtype(), spread.mutable_data() + place * bytes, keys.data() + row * bytes, width);
    if (row % 1024 == 1023) check_interrupt();
  }
  return {spread, rows_at(values, rows, values.dims()[1])};
}

}  // namespace

EntryShapes EntryShapes::of(const Tensor& handle) {
  const Tensor& held = handle.contents();
  if (!held || held.dtype() != DType::Variant || !held.contents()) return {Dims::unranked(), Dims::unranked()};
  return {held.dims(), held.contents().dims()};
}

Dims EntryShapes::values_for(const Dims& keys) const {
  if (!keys.ranked() || !key.ranked()) return Dims::unranked();
  int64_t batch_rank = keys.rank() - key.rank();
  if (batch_rank < 0 || !keys.from(batch_rank).fits(key))
    invalid("keys has shape {}, but must end with the shape of the table's keys, {}", keys, key);
  return keys.first(batch_rank) + value;
}

Table::Table(DType key_dtype, DType value_dtype, EntryShapes shapes, bool is_static, std::optional<Buckets> buckets)
    : key_dtype(key_dtype),
      value_dtype(value_dtype),
      shapes(std::move(shapes)),
      is_static(is_static),
      initialized_(!is_static),
      entries_(no_entries()),
      buckets_(std::move(buckets)) {}

bool Table::is_reserved(const Tensor& keys, int64_t row) const {
  int64_t width = buckets_->empty_key.size();
  return loops::same_row(keys, row, buckets_->empty_key, 0, width) ||
         loops::same_row(keys, row, buckets_->deleted_key, 0, width);
}

void Table::check_keys(const Tensor& keys) const {
  check_dtype("keys", keys, key_dtype);
  if (!buckets_) return;
  shapes.values_for(keys.dims());
  if (key_dtype != DType::String && keys.size() > 1000) {  // A vector loop clears most large batches.
    auto holds = [&](const Tensor& reserved) {
      Tensor equal = loops::evaluate(loops::Formula::Equal, {keys, reserved});
      return std::memchr(equal.data(), true, equal.size()) != nullptr;
    };
    if (!holds(buckets_->empty_key) && !holds(buckets_->deleted_key)) return;
  }
  for (int64_t row = 0, rows = keys.size() / shapes.key.count(); row < rows; ++row) {
    if (is_reserved(keys, row)) invalid("key {} is the table's empty_key or deleted_key, which is not allowed", row);
  }
}

void Table::check_values(const Tensor& values, const Tensor& keys) const {
  check_dtype("values", values, value_dtype);
  if (Dims wanted = shapes.values_for(keys.dims()); !(values.dims() == wanted))
    invalid("values has shape {}, but keys of shape {} need {}", values.dims(), keys.dims(), wanted);
}

void Table::check_changeable() const {
  if (is_static) fail(Code::Unimplemented, "the table is static, so its entries cannot be changed");
}

Tensor Table::find(const Tensor& keys, const Tensor& defaults) {
  check_keys(keys);
  check_dtype("default_value", defaults, value_dtype);
  Dims dims = shapes.values_for(keys.dims());
  if (!(defaults.dims() == shapes.value) && !(defaults.dims() == dims))
    invalid("default_value has shape {}, but must have shape {} or {}", defaults.dims(), shapes.value, dims);
  if (!initialized()) fail(Code::FailedPrecondition, "Table not initialized.");
  Tensor found = Tensor::empty(value_dtype, dims);
  std::optional<Lock> lock;
  if (!is_static) lock.emplace(mutex_);
  entries_.find(found, keys, defaults);
  return found;
}

void Table::insert(const Tensor& keys, const Tensor& values) {
  check_changeable();
  check_keys(keys);
  check_values(values, keys);
  Lock lock(mutex_);
  entries_.insert(keys, values);
}

void Table::remove(const Tensor& keys) {
  check_changeable();
  check_keys(keys);
  Lock lock(mutex_);
  entries_.remove(keys);
}

int64_t Table::size() {
  Lock lock(mutex_);
  return entries_.size();
}

std::pair<Tensor, Tensor> Table::exported() {
  if (!initialized()) fail(Code::Aborted, "HashTable is not initialized.");
  std::optional<Lock> lock(std::in_place, mutex_);
  Tensor keys = entries_.keys(), values = entries_.values();
  std::optional<Buckets> buckets = buckets_;
  lock.reset();
  if (buckets) return in_buckets(keys, values, *buckets);
  return {keys.view({keys.size()}), values.view(Dims{keys.size()} + shapes.value)};
}

void Table::assign(const Tensor& keys, const Tensor& values) {
  check_dtype("keys", keys, key_dtype);
  if (buckets_) return assign_buckets(keys, values);
  check_values(values, keys);
  loops::RowMap entries = no_entries();
  entries.insert(keys, values);
  if (is_static) return initialize(keys, values, std::move(entries));
  Lock lock(mutex_);
  std::swap(entries_, entries);
}

// Initializers may run more than once, as long as they agree.
void Table::initialize(const Tensor& keys, const Tensor& values, loops::RowMap entries) {
  auto first_difference = [&](const loops::RowMap& map) {
    Tensor found = Tensor::empty(value_dtype, values.dims());
    map.find(found, keys, values);
    int64_t i = 0;
    while (i < keys.size() && loops::same_row(found, i, values, i, 1)) ++i;
    return i;
  };
  if (int64_t i = entries.size() < keys.size() ? first_difference(entries) : keys.size(); i < keys.size())
    fail(Code::FailedPrecondition, "HashTable has different value for same key: {}, at {}", key_text(keys, i), i);
  entries.index_directly();
  Lock lock(mutex_);
  if (!initialized()) {
    std::swap(entries_, entries);
    return initialized_.store(true, std::memory_order_release);
  }
  int64_t distinct = entries.size();
  entries.remove(entries_.keys());
  if (distinct != entries_.size() || entries.size() > 0 || first_difference(entries_) < keys.size())
    fail(Code::FailedPrecondition, "Table was already initialized with different data.");
}

void Table::assign_buckets(const Tensor& keys, const Tensor& values) {
  check_dtype("values", values, value_dtype);
  int64_t count = keys.rank() > 0 ? keys.dims()[0] : 0, key_width = shapes.key.count(), width = shapes.value.count();
  if (!(keys.dims() == Dims{count, key_width}) || !(values.dims() == Dims{count, width})) {
    invalid("keys and values have shapes {} and {}, but a dense table's buckets have shapes [n,{}] and [n,{}]",
            keys.dims(), values.dims(), key_width, width);
  }
  Ints key_rows;
  for (int64_t row = 0; row < count; ++row) {
    if (!is_reserved(keys, row)) key_rows.push_back(row);
  }
  Ints value_rows = key_rows;
  loops::RowMap entries = no_entries();
  entries.insert(rows_at(keys, key_rows, key_width), rows_at(values, value_rows, width));
  Lock lock(mutex_);
  std::swap(entries_, entries);
  buckets_->count = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(count, 4)));
}

Effects TableOp::effects(const Site&) const {
  Effects effects;
  access == Access::Read ? effects.add_read(0) : effects.add_write(0);
  return effects;
}

Table& TableOp::table(const Call& k) const {
  auto* found = k[table_handle].object<Table>();
  if (!found) k.fail(table_handle, "is not a handle to a lookup table");
  return *found;
}

Table& TableOp::static_table(const Call& k) const {
  if (!table(k).is_static) k.fail(table_handle, "is a mutable table, but only a static one is initialized");
  return table(k);
}

}  // namespace ef

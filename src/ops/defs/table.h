// Lookup tables, as the ops that make, fill and read them see them.
#pragma once

#include "core/mutex.h"
#include "loops/row_map.h"
#include "ops/grad.h"

namespace ef {

inline constexpr DTypeSet kTableKeys = kIndex | kString, kTableValues = kPlain | kString;

// The shapes of one key and of one value.
struct EntryShapes {
  // They travel as a handle's contents, in a form that no variable's has and that tapes do not follow.
  static EntryShapes of(const Tensor& handle);
  Tensor as_contents() const { return Tensor::abstract(DType::Variant, key, Tensor::abstract(DType::Bool, value)); }
  // The shape of the values that go with keys of shape `keys`.
  Dims values_for(const Dims& keys) const;

  Dims key, value;
};

// What a dense table has besides its entries. Only exports are laid out in buckets.
struct Buckets {
  Tensor empty_key, deleted_key;
  int64_t count;
  float max_load;
};

class Table final : public Object {
 public:
  // A static table is given its entries once, and is then read without a lock.
  Table(DType key_dtype, DType value_dtype, EntryShapes shapes, bool is_static, std::optional<Buckets> buckets);

  Tensor find(const Tensor& keys, const Tensor& defaults);
  void insert(const Tensor& keys, const Tensor& values);
  void remove(const Tensor& keys);
  int64_t size();
  // `assign` replaces the entries by what `exported` gave.
  std::pair<Tensor, Tensor> exported();
  void assign(const Tensor& keys, const Tensor& values);
  bool initialized() const { return initialized_.load(std::memory_order_acquire); }

  const DType key_dtype, value_dtype;
  const EntryShapes shapes;
  const bool is_static;

 private:
  loops::RowMap no_entries() const { return {key_dtype, shapes.key.count(), value_dtype, shapes.value.count()}; }
  void check_keys(const Tensor& keys) const;
  void check_values(const Tensor& values, const Tensor& keys) const;
  void check_changeable() const;
  bool is_reserved(const Tensor& keys, int64_t row) const;
  void initialize(const Tensor& keys, const Tensor& values, loops::RowMap entries);
  void assign_buckets(const Tensor& keys, const Tensor& values);

  Mutex mutex_;
  std::atomic<bool> initialized_;
  loops::RowMap entries_;
  std::optional<Buckets> buckets_;
};

// An op whose first input is a table.
struct TableOp : Op {
  explicit TableOp(Access access) : Op(kNeverFolded | kNoGradient), access(access) {}

  Access access;
  Input table_handle{this, "table_handle", DType::Resource};

  void contract(Contract& c) const override { c.require_scalar(table_handle); }
  Effects effects(const Site&) const override;
  Table& table(const Call& k) const;
  // The same, for an initializer.
  Table& static_table(const Call& k) const;
};

}  // namespace ef

// A hash map from rows of keys to rows of values, which is asked for many at a time.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// Whether row `i` of `a` and row `j` of `b`, of `width` elements each, hold the same bits or strings.
bool same_row(const Tensor& a, int64_t i, const Tensor& b, int64_t j, int64_t width);

// Arguments are any tensors of the right dtype that hold whole rows. A call that fails changes nothing.
class RowMap {
 public:
  // Keys are int32, int64 or strings, and have at least one element.
  RowMap(DType key_dtype, int64_t key_width, DType value_dtype, int64_t value_width);

  int64_t size() const { return size_; }
  // Copies of the entries, a row each. Their order depends only on the calls so far.
  Tensor keys() const { return first_rows(keys_, size_); }
  Tensor values() const { return first_rows(values_, size_); }

  // Fills `found` with each key's value, or else with `defaults`: one row, or one for each key.
  void find(const Tensor& found, const Tensor& keys, const Tensor& defaults) const;
  // Of equal keys, the last wins.
  void insert(const Tensor& keys, const Tensor& values);
  void remove(const Tensor& keys);
  // Until the next change, integer keys that lie close together are found in an array, without hashing.
  void index_directly();

 private:
  struct Slot {
    uint64_t hash;
    int64_t ordinal;  // the entry's row plus one, or 0 if the slot is free
  };

  Tensor first_rows(const Tensor& rows, int64_t capacity) const;
  void reserve(int64_t entries);
  void hash_rows(uint64_t* hashes, const Tensor& keys, int64_t first, int64_t count) const;
  // The slot that holds row `row` of `keys`, or else the free one where it would go.
  Slot& slot_for(uint64_t hash, const Tensor& keys, int64_t row) const;
  template <class Visit>
  void for_each_slot(const Tensor& keys, const Visit& visit);
  void find_ordinals(int64_t* ordinals, const Tensor& keys, int64_t first, int64_t count) const;
  void read_ordinals(int64_t* ordinals, const Tensor& keys, int64_t first, int64_t count) const;
  void release(Slot& slot);

  int64_t key_width_, value_width_, size_ = 0;
  bool exact_hashes_;  // keys with equal hashes are equal
  Tensor keys_, values_, slots_;
  int shift_ = 0;  // a hash's home slot is its top bits
  Tensor direct_;  // null, or the ordinal of each key from the least on, and then a 0
  int64_t least_key_ = 0;
};

}  // namespace ef::loops

// Tensors as arrays of sets: the last axis lists the members of each, in any order and with repeats.
#include <algorithm>

#include "core/scalar.h"
#include "loops/elementwise.h"
#include "ops/defs/sparse_entries.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

constexpr DTypeSet kMembers = kSigned | only(DType::UInt8) | only(DType::UInt16) | kString;

// Each is the row-major position of a set, and a value. They are sorted and distinct.
template <class T>
using Members =
    std::vector<std::pair<int64_t, std::conditional_t<std::is_same_v<T, std::string>, std::string_view, T>>>;

struct Sets {
  Sets(Op* op, std::string_view name, TypeAttr& T) : dense(std::in_place, op, name, T) {}
  Sets(Op* op, SparseNames names, TypeAttr& T) : sparse(std::in_place, op, names, T) {}

  std::optional<Input> dense;
  std::optional<SparseInput> sparse;

  // The shape of the array of sets.
  Dims checked_shape(Contract& c) const {
    if (sparse) sparse->check(c);
    Dims dims = dense ? c[*dense] : c.shape(sparse->shape);
    c.require_rank_at_least(dense ? *dense : sparse->shape, dims, 2);
    return dims.first(dims.rank() - 1);
  }
  Dims shape(const Call& k) const { return dense ? k[*dense].dims() : Dims(k[sparse->shape].ints()); }

  template <class T>
  Members<T> members(const Call& k, bool must_be_ordered) const {
    using Member = typename Members<T>::value_type;
    Tensor values = loops::cast(k[dense ? *dense : sparse->values], dtype_of<T>);
    Dims dims = shape(k);
    check_room(values.size(), 2 * sizeof(Member));
    Members<T> all(values.size());
    const T* value = values.data<T>();
    for (int64_t set = 0, place = 0, width = dims.back(); auto& member : all) {
      member = {set, *value++};
      if (++place == width) ++set, place = 0;
    }
    if (sparse) number_sets(k, dims, must_be_ordered, [&](int64_t i, int64_t set) { all[i].first = set; });
    if (!std::ranges::is_sorted(all, {}, &Member::first)) std::sort(all.begin(), all.end());
    std::vector<Member*> starts;
    for (Member& member : all) {
      if (starts.empty() || starts.back()->first != member.first) starts.push_back(&member);
    }
    starts.push_back(all.data() + all.size());
    parallel_for(std::ssize(starts) - 1, 60 * values.size() / std::ssize(starts), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) std::ranges::sort(starts[i], starts[i + 1], {}, &Member::second);
    });
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

  void number_sets(const Call& k, const Dims& dims, bool must_be_ordered,
                   FunctionRef<void(int64_t, int64_t)> put) const {
    check_inside(k[sparse->indices], k[sparse->shape]);
    Dims outer = dims.first(dims.rank() - 1);
    outer.count();
    const auto* index = k[sparse->indices].data<int64_t>();
    std::pair<int64_t, int64_t> last{-1, 0};
    for (int64_t i = 0, count = k[sparse->values].size(); i < count; ++i) {
      int64_t set = 0;
      for (int64_t size : outer) set = set * size + *index++;
      std::pair place{set, *index++};
      if (must_be_ordered && place <= last)
        invalid("indices[{}] is {}", i, place == last ? "repeated" : "out of order");
      last = place;
      put(i, set);
    }
  }
};

template <class Visit>
void dispatch_members(DType dtype, const Visit& visit) {
  dispatch<kInt64 | kString>(dtype == DType::String ? dtype : DType::Int64, visit);
}

struct SetSize final : Op {
  SetSize() : Op(kNoGradient) {}

  Attr<bool> validate_indices{this, "validate_indices", true};
  TypeAttr T{this, "T", kMembers};
  Sets sets{this, {"set_indices", "set_values", "set_shape"}, T};
  Output size{this, "size", DType::Int32};

  void contract(Contract& c) const override { c.set(size, sets.checked_shape(c)); }
  void cpu(Call& k) const override {
    Tensor sizes = Tensor::zeros(DType::Int32, k.dims(size));
    dispatch_members(k[T], [&]<class Wide>() {
      for (const auto& member : sets.members<Wide>(k, k[validate_indices]))
        ++sizes.mutable_data<int32_t>()[member.first];
    });
    k.set(size, std::move(sizes));
  }
};
EF_OP(SetSize);

struct SetOperation final : Op {
  enum class Kind { AMinusB, BMinusA, Intersection, Union };

  SetOperation(bool sparse_a, bool sparse_b)
      : Op(kNoGradient),
        a(sparse_a ? Sets(this, {"set1_indices", "set1_values", "set1_shape"}, T) : Sets(this, "set1", T)),
        b(sparse_b ? Sets(this, {"set2_indices", "set2_values", "set2_shape"}, T) : Sets(this, "set2", T)) {}

  Choice<Kind> kind{this, "set_operation", {"a-b", "b-a", "intersection", "union"}};
  Attr<bool> validate_indices{this, "validate_indices", true};
  TypeAttr T{this, "T", kMembers};
  Sets a, b;
  SparseOutput result{this, T, {"result_indices", "result_values", "result_shape"}};

  void contract(Contract& c) const override {
    Dims first = a.checked_shape(c), second = b.checked_shape(c);
    if (!first.fits(second)) invalid("the arrays of sets have shapes {} and {}, which must match", first, second);
    result.declare(c, add_sizes(first.merged(second).rank(), 1));
  }

  void cpu(Call& k) const override {
    dispatch_members(k[T], [&]<class Wide>() {
      Members<Wide> x = a.members<Wide>(k, k[validate_indices]), y = b.members<Wide>(k, k[validate_indices]), z;
      if (k[kind] == Kind::BMinusA) x.swap(y);
      switch (auto into = std::back_inserter(z); k[kind]) {
        case Kind::Union: std::set_union(x.begin(), x.end(), y.begin(), y.end(), into); break;
        case Kind::Intersection: std::set_intersection(x.begin(), x.end(), y.begin(), y.end(), into); break;
        default: std::set_difference(x.begin(), x.end(), y.begin(), y.end(), into);
      }
      Dims shape = a.shape(k);
      int64_t last = shape.rank() - 1, longest = 0;
      Tensor indices = Tensor::empty(DType::Int64, {std::ssize(z), shape.rank()});
      Tensor values = Tensor::empty(dtype_of<Wide>, {std::ssize(z)});
      auto* index = indices.mutable_data<int64_t>();
      for (size_t i = 0; i < z.size(); ++i, index += shape.rank()) {
        values.mutable_data<Wide>()[i] = z[i].second;
        index[last] = i > 0 && z[i].first == z[i - 1].first ? index[-1] + 1 : 0;
        longest = std::max(longest, index[last] + 1);
        index[0] = z[i].first;
        for (int64_t axis = last - 1; axis > 0; index[0] /= shape[axis--]) index[axis] = index[0] % shape[axis];
      }
      result.set(k, std::move(indices), loops::cast(values, k[T]), shape.with(last, longest));
    });
  }
};
EF_OP_AS(DenseToDenseSetOperation, SetOperation(false, false));
EF_OP_AS(DenseToSparseSetOperation, SetOperation(false, true));
EF_OP_AS(SparseToSparseSetOperation, SetOperation(true, true));

}  // namespace
}  // namespace ef

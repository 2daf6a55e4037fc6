// Ops in older graphs, and in those that TensorFlow's tools have rewritten, which are other ops by another name.
#include "ops/defs/composition.h"

namespace ef {
namespace {

struct AccumulateNV2 final : Rewritten {
  Count N{this, "N", 1};
  TypeAttr T{this, "T", kNumeric};
  InputList terms{this, "inputs", T, N};
  Output sum{this, "sum", T};
  Attr<Dims> shape{this, "shape"};

  void expand(Expansion& e) const override {
    e.results = {emit<"EnsureShape">({emit_all(op_for<"AddN">(), e.args)[0]}, {{"shape", e[shape]}})};
  }
};
EF_OP(AccumulateNV2);

struct SparseMatMul final : Rewritten {
  static constexpr DTypeSet kTypes = only(DType::Float32) | only(DType::BFloat16);

  TypeAttr Ta{this, "Ta", kTypes, DType::Float32}, Tb{this, "Tb", kTypes, DType::Float32};
  Input a{this, "a", Ta}, b{this, "b", Tb};
  Output product{this, "product", DType::Float32};
  Attr<bool> transpose_a{this, "transpose_a", false}, transpose_b{this, "transpose_b", false};
  Attr<bool> hints[2] = {{this, "a_is_sparse", false}, {this, "b_is_sparse", false}};

  void expand(Expansion& e) const override {
    e.results = {emit_like(op_for<"MatMul">(), e, {cast(e[a], DType::Float32), cast(e[b], DType::Float32)})};
  }
};
EF_OP(SparseMatMul);

struct NonMaxSuppression final : Rewritten {
  Input boxes{this, "boxes", DType::Float32}, scores{this, "scores", DType::Float32};
  Input max_output_size{this, "max_output_size", DType::Int32};
  Output selected_indices{this, "selected_indices", DType::Int32};
  Attr<float> iou_threshold{this, "iou_threshold", 0.5f};

  void expand(Expansion& e) const override {
    Value threshold = Tensor::scalar(e[iou_threshold]);
    e.results = {emit<"NonMaxSuppressionV2">({e[boxes], e[scores], e[max_output_size], threshold})};
  }
};
EF_OP(NonMaxSuppression);

struct FusedPadConv2D final : Rewritten {
  enum class Word {};

  explicit FusedPadConv2D(bool resizes)
      : size(resizes ? std::make_optional<Input>(this, "size", DType::Int32) : std::nullopt) {
    if (resizes) align_corners.emplace(this, "resize_align_corners", false);
  }

  TypeAttr T{this, "T", kFloat};
  Input input{this, "input", T};
  std::optional<Input> size;
  Input paddings{this, "paddings", DType::Int32}, filter{this, "filter", T};
  Output output{this, "output", T};
  Choice<Word> mode{this, "mode", {"REFLECT", "SYMMETRIC"}};
  Attr<Ints> strides{this, "strides"};
  Choice<Word> padding{this, "padding", {"SAME", "VALID"}};
  std::optional<Attr<bool>> align_corners;

  void expand(Expansion& e) const override {
    auto word = [&](const Choice<Word>& attr) { return std::string(attr.choices[static_cast<int>(e[attr])]); };
    Value x = e[input];
    if (size) x = cast(emit<"ResizeBilinear">({x, e[*size]}, {{"align_corners", e[*align_corners]}}), e[T]);
    x = emit<"MirrorPad">({x, e[paddings]}, {{"mode", word(mode)}});
    e.results = {emit<"Conv2D">({x, e[filter]}, {{"strides", e[strides]}, {"padding", word(padding)}})};
  }
};
EF_OP_AS(FusedPadConv2D, FusedPadConv2D(false));
EF_OP_AS(FusedResizeAndPadConv2D, FusedPadConv2D(true));

// Despite their names, these leave their input as it was.
struct Inplace final : Rewritten {
  explicit Inplace(std::string_view scatter) : scatter(scatter) {}

  std::string_view scatter;
  TypeAttr T{this, "T", kPlain | kString};
  Input x{this, "x", T}, i{this, "i", DType::Int32}, v{this, "v", T};
  Output y{this, "y", T};

  void expand(Expansion& e) const override {
    Value rows = emit<"FloorMod">({e[i], emit<"Gather">({shape_of(e[x]), int_scalar(0)})});
    e.results = emit_all(op_named(scatter), {e[x], emit<"ExpandDims">({rows, int_scalar(1)}), e[v]});
  }
};
EF_OP_AS(InplaceUpdate, Inplace("TensorScatterUpdate"));
EF_OP_AS(InplaceAdd, Inplace("TensorScatterAdd"));
EF_OP_AS(InplaceSub, Inplace("TensorScatterSub"));

struct ParallelConcat final : Rewritten {
  Count N{this, "N", 1};
  TypeAttr T{this, "T", kPlain | kString};
  InputList values{this, "values", T, N};
  Output output{this, "output", T};
  Attr<Dims> shape{this, "shape"};

  void expand(Expansion& e) const override {
    Values parts;
    for (const Value* part : e.args) parts.push_back(*part);
    e.results = {emit<"EnsureShape">({joined(parts, 0)}, {{"shape", e[shape]}})};
  }
};
EF_OP(ParallelConcat);

struct TensorListScatter final : Rewritten {
  TypeAttr element_dtype{this, "element_dtype", kAny}, shape_type{this, "shape_type", kIndex};
  Input tensor{this, "tensor", element_dtype}, indices{this, "indices", DType::Int32};
  Input element_shape{this, "element_shape", shape_type};
  Output output{this, "output_handle", DType::Variant};

  void expand(Expansion& e) const override {
    e.results = {emit<"TensorListScatterV2">({e[tensor], e[indices], e[element_shape], int_scalar(-1)})};
  }
};
EF_OP(TensorListScatter);

struct TensorListConcat final : Rewritten {
  TypeAttr element_dtype{this, "element_dtype", kAny};
  Input list{this, "input_handle", DType::Variant};
  Output tensor{this, "tensor", element_dtype}, lengths{this, "lengths", DType::Int64};
  Attr<Dims> element_shape{this, "element_shape", Dims::unranked()};

  void expand(Expansion& e) const override {
    Value shape = e[element_shape].ranked() ? int_vector(e[element_shape], DType::Int64) : int_scalar(-1);
    e.results = emit_all(op_for<"TensorListConcatV2">(), {e[list], shape, int_vector({}, DType::Int64)},
                         {{"element_dtype", e[element_dtype]}});
  }
};
EF_OP(TensorListConcat);

// A model's quantised weights are read as the integers that they are made of.
struct Dequantize final : Rewritten {
  enum class Mode { MinCombined, MinFirst, Scaled };

  TypeAttr T{this, "T", kInteger - kInt64 - kWideUnsigned};
  Input input{this, "input", T}, min_range{this, "min_range", DType::Float32},
      max_range{this, "max_range", DType::Float32};
  Choice<Mode> mode{this, "mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"}, Mode::MinCombined};
  Attr<bool> narrow_range{this, "narrow_range", false};
  Attr<int64_t> axis{this, "axis", -1};
  TypeAttr dtype{this, "dtype", only(DType::Float32) | only(DType::BFloat16), DType::Float32};
  Output output{this, "output", dtype};

  // There is one range, or one for each position along `axis`.
  Value lined_up(const Expansion& e, const Input& range) const {
    if (e[axis] == -1) return reshape(e[range], int_vector({}));
    Value later = emit<"OnesLike">({slice_from(shape_of(e[input]), e[axis])});
    return reshape(e[range], concat({int_vector({-1}), slice_from(later, 1)}));
  }
  void expand(Expansion& e) const override {
    auto number = [](double value) { return constant(value, DType::Float32); };
    double steps = static_cast<double>((int64_t{1} << 8 * size_of(e[T])) - 1);
    double lowest = kSigned.has(e[T]) ? -(steps + 1) / 2 : 0;
    Value x = cast(e[input], DType::Float32), low = lined_up(e, min_range), high = lined_up(e, max_range);
    if (e[mode] == Mode::Scaled) {
      Value scale = high / number(lowest + steps);
      x = x * (lowest == 0 ? scale : emit<"Maximum">({scale, low / number(lowest + e[narrow_range])}));
    } else {
      Value scale = (high - low) / number(steps);
      if (e[mode] == Mode::MinFirst)  // zero is one of the levels
        low = select(emit<"Equal">({low, high}), low, emit<"Round">({low / scale}) * scale);
      x = (x - number(lowest)) * scale + low;
    }
    e.results = {cast(x, e[dtype])};
  }
};
EF_OP(Dequantize);

}  // namespace
}  // namespace ef

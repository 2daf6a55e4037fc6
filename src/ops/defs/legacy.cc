// Ops in older graphs, and in those that TensorFlow's tools have rewritten, which are other ops by another name.
#include "ops/defs/composition.h"

namespace ef {
namespace {

// Its contract is that of its parts, which it learns by applying them to descriptions.
struct Rewritten : Composition {
  struct Describer final : Builder {
    void emit(const Op& op, const Attrs& attrs, Args args, std::string_view, Values& results) override {
      Specs specs;
      infer(Site(op, attrs, tensors_of(args)), specs);
      for (const Spec& spec : specs) results.emplace_back(spec.tensor());
    }
  };

  void contract(Contract& c) const override {
    ContextScope describing({make<Describer>()});
    Values args, results;
    for (const Tensor* input : c.inputs) args.emplace_back(*input);
    auto pointers = pointers_to(args);
    Expansion expansion(c, pointers, results);
    expand(expansion);
    c.deferred = true;
    c.set(static_cast<const Output&>(*outputs[0]), results[0].dims());
  }
};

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

}  // namespace
}  // namespace ef

// Max and mean pooling, and their gradients.
#include <algorithm>

#include "loops/reduce.h"
#include "ops/defs/window.h"

namespace ef {
namespace {

constexpr unsigned kArgmax = Windowed::kKsize | Windowed::kStrides, kPlainPool = kArgmax | Windowed::kFormat;
constexpr unsigned kPadded = kPlainPool | Windowed::kExplicit;
constexpr unsigned kWindowAsInputs = Windowed::kFormat;

struct Pool : Windowed {
  using Windowed::Windowed;

  // The V2 ops take these two after their other inputs.
  std::optional<Input> ksize_input, strides_input;
  void add_window_inputs() {
    if (ksize) return;
    ksize_input.emplace(this, "ksize", DType::Int32);
    strides_input.emplace(this, "strides", DType::Int32);
  }

  Ints sizes(const Site& site) const { return ksize ? site[*ksize] : site.input(*ksize_input).ints(); }
  Ints steps(const Site& site) const { return ksize ? site[*strides] : site.input(*strides_input).ints(); }
  bool window_known(Contract& c) const {
    if (ksize) return true;
    c.require(*ksize_input, {rank});
    c.require(*strides_input, {rank});
    return c.value(*ksize_input) && c.value(*strides_input);
  }

  // `input` is channels-last.
  loops::Window slide(const Site& site, const Dims& input) const {
    return window(site, input, spatial(site, "ksize", sizes(site)), spatial(site, "strides", steps(site)));
  }
  Dims pooled_shape(Contract& c, const Dims& formatted_input) const {
    if (!window_known(c)) return Dims::unknown(rank).with(0, formatted_input[0]);
    Dims input = data_format.channels_last(c, formatted_input);
    return result_shape(c, input[0], slide(c, input), input.back());
  }

  // Applies the version of an op that has this one's kind of window.
  template <OpName kPlanar, OpName kV2, OpName kVolumetric>
  Value emit_sibling(const Grad& g, const Value& input, const Value& output, const Value& grad) const {
    if (ksize) return emit_like(rank == 4 ? op_for<kPlanar>() : op_for<kVolumetric>(), g, {input, output, grad});
    return emit_like(op_for<kV2>(), g, {input, output, grad, g.saved(*ksize_input), g.saved(*strides_input)});
  }
  Value to_peaks(const Grad& g, const Value& input, const Value& output, const Value& grad) const {
    return emit_sibling<"MaxPoolGrad", "MaxPoolGradV2", "MaxPool3DGrad">(g, input, output, grad);
  }
};

struct MaxPool final : Pool {
  MaxPool(int64_t rank, unsigned members) : Pool(rank, members) { add_window_inputs(); }

  TypeAttr T{this, "T", kReal, DType::Float32};
  Input input{this, "input", T};
  Output output{this, "output", T};

  // Images can also be pooled over groups of channels. This is the size of a group, or 1.
  int64_t group_size(const Site& site) const {
    Ints given = sizes(site);
    if (rank != 4 || given.size() != 4 || data_format.channels_first(site) || given[3] <= 1) return 1;
    if (given != Ints{1, 1, 1, given[3]} || steps(site) != given || site[padding] == Padding::Explicit) {
      fail(Code::Unimplemented,
           "ksize is {} and strides is {}, but pooling over channels needs both to be [1,1,1,n], and no padding", given,
           steps(site));
    }
    return given[3];
  }

  void contract(Contract& c) const override {
    Dims dims = c.with_rank(input, rank);
    int64_t group = window_known(c) ? group_size(c) : 1;
    if (dims[3] % group > 0) c.fail(input, "has {} channels, which a window of {} does not divide", dims[3], group);
    c.set(output, group == 1 ? pooled_shape(c, dims) : dims.with(3, dims[3] == kUnknown ? kUnknown : dims[3] / group));
  }
  void cpu(Call& k) const override {
    Tensor x = image(k, input);
    if (int64_t group = group_size(k); group > 1) {
      Tensor groups = x.view({x.size() / group, group});
      return set_image(k, output, loops::reduce(loops::Formula::Maximum, groups, {0, 1}, k.dims(output)));
    }
    Tensor result = blank_image(k, output);
    loops::pool(loops::Pooling::Max, result, x, slide(k, x.dims()));
    set_image(k, output, result);
  }
  void gradient(Grad& g) const override { g.set(input, to_peaks(g, g.saved(input), g.saved(output), g[output])); }
};
EF_OP_AS(MaxPool, MaxPool(4, kPadded));
EF_OP_AS(MaxPoolV2, MaxPool(4, kWindowAsInputs));
EF_OP_AS(MaxPool3D, MaxPool(5, kPlainPool));

// MaxPoolGrad sends each output's gradient to the first maximum of its window. MaxPoolGradGrad reads from there.
enum class Flow { ToPeaks, FromPeaks };

struct MaxPoolGrad final : Pool {
  MaxPoolGrad(Flow flow, int64_t rank, unsigned members) : Pool(rank, members), flow(flow) { add_window_inputs(); }

  Flow flow;
  TypeAttr T{this, "T", kReal, DType::Float32};
  std::optional<TypeAttr> TInput =
      member_if<TypeAttr>(rank == 5 && flow == Flow::ToPeaks, this, "TInput", kReal, DType::Float32);
  Input orig_input{this, "orig_input", TInput ? *TInput : T}, orig_output{this, "orig_output", TInput ? *TInput : T};
  Input grad{this, "grad", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims full = c.with_rank(orig_input, rank), pooled = c.require(orig_output, pooled_shape(c, full));
    c.require(grad, flow == Flow::ToPeaks ? pooled : full);
    c.set(output, flow == Flow::ToPeaks ? full : pooled);
  }
  void cpu(Call& k) const override {
    Tensor x = image(k, orig_input), result = blank_image(k, output);
    Tensor peaks = Tensor::empty(x.dtype(), data_format.channels_last(k, k[orig_output].dims()));
    Tensor offsets = loops::find_peaks(peaks, x, slide(k, x.dims()));
    (flow == Flow::ToPeaks ? loops::add_at_peaks : loops::read_at_peaks)(result, image(k, grad), offsets, x.dims()[0]);
    set_image(k, output, result);
  }
  void gradient(Grad& g) const override {
    const Value dz = g[output], &x = g.saved(orig_input), &y = g.saved(orig_output);
    if (g.wants(orig_input)) g.set(orig_input, zeros_like(x));
    if (g.wants(orig_output)) g.set(orig_output, zeros_like(y));
    if (!g.wants(grad)) return;
    if (flow == Flow::FromPeaks) return g.set(grad, to_peaks(g, x, y, dz));
    g.set(grad, emit_sibling<"_PaddedMaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad">(g, x, y, dz));
  }
};
EF_OP_AS(MaxPoolGrad, MaxPoolGrad(Flow::ToPeaks, 4, kPadded));
EF_OP_AS(MaxPoolGradV2, MaxPoolGrad(Flow::ToPeaks, 4, kWindowAsInputs));
EF_OP_AS(MaxPool3DGrad, MaxPoolGrad(Flow::ToPeaks, 5, kPlainPool));
EF_OP_AS(MaxPoolGradGrad, MaxPoolGrad(Flow::FromPeaks, 4, kPlainPool));
EF_OP_AS(_PaddedMaxPoolGradGrad, MaxPoolGrad(Flow::FromPeaks, 4, kPadded));  // TensorFlow's lacks explicit padding
EF_OP_AS(MaxPoolGradGradV2, MaxPoolGrad(Flow::FromPeaks, 4, kWindowAsInputs));
EF_OP_AS(MaxPool3DGradGrad, MaxPoolGrad(Flow::FromPeaks, 5, kPlainPool));

struct PoolWithArgmax : Pool {
  PoolWithArgmax() : Pool(4, kArgmax) {}

  TypeAttr T{this, "T", kReal}, Targmax{this, "Targmax", kIndex, DType::Int64};
  Attr<bool> include_batch_in_index{this, "include_batch_in_index", false};
  Input input{this, "input", T};

  // Moves each image's offsets by `sign` times the start of that image, if they count from the start of the batch.
  Tensor shifted(const Call& k, const Tensor& offsets, int64_t sign) const {
    if (!k[include_batch_in_index] || offsets.size() == 0) return offsets;
    Tensor starts = Tensor::empty(DType::Int64, {offsets.dims()[0], 1, 1, 1});
    int64_t step = sign * (k[input].size() / starts.size());
    for (int64_t i = 0; i < starts.size(); ++i) starts.mutable_data<int64_t>()[i] = i * step;
    return loops::evaluate(loops::Formula::Add, {offsets, starts});
  }
};

struct MaxPoolWithArgmax final : PoolWithArgmax {
  Output output{this, "output", T}, argmax{this, "argmax", Targmax};

  void contract(Contract& c) const override {
    Dims dims = c.with_rank(input, 4), pooled = pooled_shape(c, dims);
    if (c[Targmax] == DType::Int32 && dims.from(c[include_batch_in_index] ? 0 : 1).count() > INT32_MAX) {
      c.fail(input, "has shape {}, which is too large for int32 indices", dims);
    }
    c.set(output, pooled);
    c.set(argmax, pooled);
  }
  void cpu(Call& k) const override {
    Tensor x = image(k, input), peaks = blank_image(k, output);
    k.set(argmax, loops::cast(shifted(k, loops::find_peaks(peaks, x, slide(k, x.dims())), 1), k[Targmax]));
    set_image(k, output, peaks);
  }
  void gradient(Grad& g) const override {
    g.set(input, emit_like(op_for<"MaxPoolGradWithArgmax">(), g, {g.saved(input), g[output], g.saved(argmax)}));
  }
};
EF_OP(MaxPoolWithArgmax);

struct MaxPoolGradWithArgmax final : PoolWithArgmax {
  explicit MaxPoolGradWithArgmax(Flow flow) : flow(flow) {}

  Flow flow;
  Input grad{this, "grad", T}, argmax{this, "argmax", Targmax};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims full = c.with_rank(input, 4), pooled = c.require(argmax, pooled_shape(c, full));
    c.require(grad, flow == Flow::ToPeaks ? pooled : full);
    c.set(output, flow == Flow::ToPeaks ? full : pooled);
  }
  void cpu(Call& k) const override {
    Tensor offsets = shifted(k, loops::cast(k[argmax], DType::Int64), -1), result = blank_image(k, output);
    uint64_t image_size = k[input].dims().from(1).count();
    std::span all(offsets.data<uint64_t>(), offsets.size());
    if (auto bad = std::ranges::find_if(all, [&](uint64_t at) { return at >= image_size; }); bad != all.end()) {
      k.fail(argmax, "holds {}, which is outside its image in an input of shape {}",
             k[argmax].int_at(bad - all.begin()), k[input].dims());
    }
    auto move = flow == Flow::ToPeaks ? loops::add_at_peaks : loops::read_at_peaks;
    move(result, image(k, grad), offsets, offsets.dims()[0]);
    set_image(k, output, result);
  }
  void gradient(Grad& g) const override {
    const Op& transpose =
        flow == Flow::ToPeaks ? op_for<"MaxPoolGradGradWithArgmax">() : op_for<"MaxPoolGradWithArgmax">();
    if (g.wants(input)) g.set(input, zeros_like(g.saved(input)));
    if (g.wants(grad)) g.set(grad, emit_like(transpose, g, {g.saved(input), g[output], g.saved(argmax)}));
  }
};
EF_OP_AS(MaxPoolGradWithArgmax, MaxPoolGradWithArgmax(Flow::ToPeaks));
EF_OP_AS(MaxPoolGradGradWithArgmax, MaxPoolGradWithArgmax(Flow::FromPeaks));

struct AvgPool final : Pool {
  explicit AvgPool(int64_t rank) : Pool(rank, kPlainPool) {}

  TypeAttr T{this, "T", kFloat};
  Input input{this, rank == 4 ? "value" : "input", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, pooled_shape(c, c.with_rank(input, rank))); }
  void cpu(Call& k) const override {
    Tensor x = image(k, input), result = blank_image(k, output);
    loops::pool(loops::Pooling::Mean, result, x, slide(k, x.dims()));
    set_image(k, output, result);
  }
  void gradient(Grad& g) const override {
    const Op& transpose = rank == 4 ? op_for<"AvgPoolGrad">() : op_for<"AvgPool3DGrad">();
    g.set(input, emit_like(transpose, g, {shape_of(g.saved(input)), g[output]}));
  }
};
EF_OP_AS(AvgPool, AvgPool(4));
EF_OP_AS(AvgPool3D, AvgPool(5));

struct AvgPoolGrad final : Pool {
  explicit AvgPoolGrad(int64_t rank) : Pool(rank, kPlainPool) {}

  TypeAttr T{this, "T", kFloat};
  Input orig_input_shape{this, "orig_input_shape", DType::Int32}, grad{this, "grad", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims dims = given_shape(c, orig_input_shape);
    c.require(grad, pooled_shape(c, dims));
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    Tensor result = blank_image(k, output);
    loops::pool_to_input(result, image(k, grad), slide(k, result.dims()));
    set_image(k, output, result);
  }
  void gradient(Grad& g) const override {
    g.set(grad, emit_like(rank == 4 ? op_for<"AvgPool">() : op_for<"AvgPool3D">(), g, {g[output]}));
  }
};
EF_OP_AS(AvgPoolGrad, AvgPoolGrad(4));
EF_OP_AS(AvgPool3DGrad, AvgPoolGrad(5));

}  // namespace
}  // namespace ef

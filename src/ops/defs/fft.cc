// Fourier transforms of the last one, two or three axes.
#include "loops/fft.h"

#include "ops/grad.h"

namespace ef {
namespace {

using loops::Fourier;

constexpr DTypeSet kRealTypes = kFloat - kHalves;

const Op& transform_op(std::string_view name, int axes) {
  return op_named(axes == 1 ? std::string(name) : format("{}{}D", name, axes));
}

Value product_of(const Value& sizes, DType dtype) {
  return cast(emit<"Prod">({cast(sizes, DType::Float64), int_vector({0})}), dtype);
}

// Crops or pads the last axes of `x` to the shape of `like`.
Value resize_like(const Value& x, const Value& like) {
  if (x.dims().known() && x.dims() == like.dims()) return x;
  Value shape = shape_of(like), kept = emit<"Minimum">({shape, shape_of(x)}), zeros = emit<"ZerosLike">({shape});
  return emit<"Pad">({emit<"Slice">({x, zeros, kept}), emit<"Pack">({zeros, shape - kept}, {{"axis", 1}})});
}

// How many coefficients of the whole transform each of the kept ones stands for: itself, and perhaps a mirror image.
Value multiplicities(const Value& lengths, const Value& coefficients, DType dtype) {
  auto last = [](const Value& vector) { return reshape(slice_from(vector, -1), int_vector({})); };
  Value zero = Tensor::scalar(0), index = emit<"Range">({zero, last(shape_of(coefficients)), Value(Tensor::scalar(1))});
  Value alone = emit<"LogicalOr">({emit<"Equal">({index, zero}), emit<"Equal">({index + index, last(lengths)})});
  return select(alone, constant(1, dtype), constant(2, dtype));
}

struct ComplexTransform final : Op {
  ComplexTransform(int axes, Fourier kind) : axes(axes), kind(kind) {}

  int axes;
  Fourier kind;
  TypeAttr Tcomplex{this, "Tcomplex", kComplex, DType::Complex64};
  Input input{this, "input", Tcomplex};
  Output output{this, "output", Tcomplex};

  void contract(Contract& c) const override {
    c.require_rank_at_least(input, c[input], axes);
    c.set(output, c[input]);
  }

  void cpu(Call& k) const override {
    Tensor x = k[input];
    for (int64_t axis = x.rank(); x.size() > 0 && axis-- > x.rank() - axes;)
      x = loops::fft(x, axis, x.dims()[axis], kind);
    k.set(output, x);
  }

  void gradient(Grad& g) const override {
    bool forward = kind == Fourier::Forward;
    Value size = product_of(slice_from(shape_of(g.saved(input)), -axes), g[Tcomplex]);
    Value back = emit_all(transform_op(forward ? "IFFT" : "FFT", axes), {g[output]})[0];
    g.set(input, forward ? back * size : back / size);
  }
};
EF_OP_AS(FFT, ComplexTransform(1, Fourier::Forward));
EF_OP_AS(FFT2D, ComplexTransform(2, Fourier::Forward));
EF_OP_AS(FFT3D, ComplexTransform(3, Fourier::Forward));
EF_OP_AS(IFFT, ComplexTransform(1, Fourier::Inverse));
EF_OP_AS(IFFT2D, ComplexTransform(2, Fourier::Inverse));
EF_OP_AS(IFFT3D, ComplexTransform(3, Fourier::Inverse));

// The input is cropped to what `fft_length` needs. An empty one stands for zeros.
struct RealTransform final : Op {
  RealTransform(int axes, bool forward) : axes(axes), forward(forward) {}

  int axes;
  bool forward;
  TypeAttr Treal{this, "Treal", kRealTypes, DType::Float32}, Tcomplex{this, "Tcomplex", kComplex, DType::Complex64};
  Input input{this, "input", forward ? Treal : Tcomplex}, fft_length{this, "fft_length", DType::Int32};
  Output output{this, "output", forward ? Tcomplex : Treal};

  static int64_t coefficients(int64_t length) { return length > 0 ? length / 2 + 1 : length; }

  void contract(Contract& c) const override {
    if (size_of(c[Tcomplex]) != 2 * size_of(c[Treal]))
      invalid("Treal is {} and Tcomplex is {}, but they must have one precision", c[Treal], c[Tcomplex]);
    c.require_rank_at_least(input, c[input], axes);
    c.require(fft_length, {axes});
    Dims lengths = c.shape(fft_length), dims = c[input];
    for (int64_t i = 0; dims.ranked() && i < axes; ++i) {
      int64_t length = lengths.ranked() ? lengths[i] : kUnknown, half = i == axes - 1 ? coefficients(length) : length;
      int64_t &size = dims[dims.rank() - axes + i], needed = forward ? length : half;
      if (size > 0 && size < needed) {
        c.fail(input, "has shape {}, but fft_length {} needs at least {} in axis {}", c[input], lengths, needed,
               i - axes);
      }
      size = forward ? half : length;
    }
    c.set(output, dims);
  }

  void cpu(Call& k) const override {
    if (k[input].size() == 0 || k.dims(output).count() == 0)
      return k.set(output, Tensor::zeros(k.dtype(output, 0), k.dims(output)));
    Tensor x = k[input];
    int64_t last = x.rank() - 1, length = k[fft_length].int_at(axes - 1);
    if (forward) x = loops::fft(x, last, length, Fourier::FromReal);
    for (int i = 0; i < axes - 1; ++i) {
      x = loops::fft(x, x.rank() - axes + i, k[fft_length].int_at(i), forward ? Fourier::Forward : Fourier::Inverse);
    }
    k.set(output, forward ? x : loops::fft(x, last, length, Fourier::ToReal));
  }

  void gradient(Grad& g) const override {
    const Value& lengths = g.saved(fft_length);
    Value size = product_of(lengths, g[Tcomplex]), dx;
    if (forward) {
      Value weighted = g[output] * (size / multiplicities(lengths, g.saved(output), g[Tcomplex]));
      dx = emit_all(transform_op("IRFFT", axes), {weighted, lengths}, {{"Treal", g[Treal]}})[0];
    } else {
      dx = emit_all(transform_op("RFFT", axes), {g[output], lengths}, {{"Tcomplex", g[Tcomplex]}})[0];
      dx = dx * (multiplicities(lengths, dx, g[Tcomplex]) / size);
    }
    g.set(input, resize_like(dx, g.saved(input)));
  }
};
EF_OP_AS(RFFT, RealTransform(1, true));
EF_OP_AS(RFFT2D, RealTransform(2, true));
EF_OP_AS(RFFT3D, RealTransform(3, true));
EF_OP_AS(IRFFT, RealTransform(1, false));
EF_OP_AS(IRFFT2D, RealTransform(2, false));
EF_OP_AS(IRFFT3D, RealTransform(3, false));

}  // namespace
}  // namespace ef

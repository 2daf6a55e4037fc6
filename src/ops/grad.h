// What an op's gradient sees. This is the one header that op definitions need.
#pragma once

#include "ops/emit.h"

namespace ef {

// Null if nothing flowed. With `indices`, it is TensorFlow's IndexedSlices: `values` are those rows of a tensor of
// `dense_shape` that is otherwise zero, and repeated rows add up.
struct Gradient {
  explicit operator bool() const { return static_cast<bool>(values); }
  Value dense() const;

  Value values, indices, dense_shape;
};

Gradient operator+(const Gradient& a, const Gradient& b);

class Grad : public Site {
 public:
  // The op as it was recorded, and the gradients of its results.
  Grad(const Site& site, std::span<const Value> args, std::span<const Value> results,
       std::span<const Gradient> incoming, std::span<const bool> wanted)
      : Site(site), args(args), results(results), incoming(incoming), wanted(wanted), outgoing(std::ssize(args)) {}

  using Site::operator[];
  // The gradient of an output, dense, and zeros if none flowed.
  Value operator[](const Output& output) const { return of(output, 0); }
  Value of(const Output& output, int64_t index) const;
  bool flowed(const Output& output) const { return static_cast<bool>(incoming[output_position(output)]); }

  const Value& saved(const Input& input, int64_t index = 0) const { return args[position(input) + index]; }
  const Value& saved(const Output& output) const { return results[output_position(output)]; }
  bool wants(const Input& input, int64_t index = 0) const { return wanted[position(input) + index]; }

  void set(const Input& input, Value gradient, int64_t index = 0) {
    outgoing[position(input) + index] = {std::move(gradient)};
  }
  void set_rows(const Input& input, Gradient rows) { outgoing[position(input)] = std::move(rows); }
  // Hands the output's gradient on as it is, sparse or not.
  void pass(const Input& input, const Output& output, int64_t index = 0) {
    outgoing[position(input) + index] = incoming[output_position(output) + index];
  }
  // For an input that was broadcast. `gradient` is called only if it is wanted.
  void set_broadcast(const Input& input, FunctionRef<Value()> gradient) {
    if (wants(input)) set(input, unbroadcast(gradient(), saved(input)));
  }

  std::span<const Value> args, results;
  std::span<const Gradient> incoming;
  std::span<const bool> wanted;
  SmallVector<Gradient, 3> outgoing;
};

// The gradient of any op that only copies elements of `x` around: `move` is applied to the elements' positions, and
// `dy` is added up at the positions that come out.
Value gradient_of_moves(const Value& x, const Value& dy, FunctionRef<Value(const Value&)> move);

}  // namespace ef

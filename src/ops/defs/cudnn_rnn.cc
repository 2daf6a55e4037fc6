// Running the recurrent layers that were trained with cuDNN, whose weights are one flat vector.
#include "core/host.h"
#include "ops/defs/cell.h"

namespace ef {
namespace {

// For each layer and direction in turn, the vector has the matrices of the input and then of the state, each with a
// block of rows for each gate. The biases follow all the matrices, in the same order.
class Parameters {
 public:
  Parameters(const Tensor& flat, int64_t first_bias) : flat_(flat), bias_(first_bias) {}

  // Laid out for products, and marked so that a product packs it once.
  Value next_matrix(int64_t rows, int64_t columns) {
    Tensor matrix = flat_.view({rows, columns}, std::exchange(matrix_, matrix_ + rows * columns)).copy();
    matrix.mark_as_weights();
    return matrix;
  }
  Value next_bias(int64_t size) { return flat_.view({size}, std::exchange(bias_, bias_ + size)); }

 private:
  const Tensor& flat_;
  int64_t matrix_ = 0, bias_;
};

struct CudnnRNN final : Op {
  enum class Cell { Relu, Tanh, Lstm, Gru };
  enum class InputMode { Linear, Skip, Auto };
  enum class Direction { One, Both };

  explicit CudnnRNN(int version) : Op(kNeverFolded) {
    if (version >= 2) host_reserved.emplace(this, "host_reserved", DType::Int8);
    if (version == 3) lengths.emplace(this, "sequence_lengths", DType::Int32);
    if (version == 3) num_proj.emplace(this, "num_proj", 0);
    is_training.emplace(this, "is_training", true);
    if (version == 3) time_major.emplace(this, "time_major", true);
  }

  TypeAttr T{this, "T", kFloat};
  Input input{this, "input", T}, input_h{this, "input_h", T}, input_c{this, "input_c", T}, params{this, "params", T};
  Output output{this, "output", T}, output_h{this, "output_h", T}, output_c{this, "output_c", T};
  Output reserve_space{this, "reserve_space", T};
  Choice<Cell> cell{this, "rnn_mode", {"rnn_relu", "rnn_tanh", "lstm", "gru"}, Cell::Lstm};
  Choice<InputMode> input_mode{this, "input_mode", {"linear_input", "skip_input", "auto_select"}, InputMode::Linear};
  Choice<Direction> direction{this, "direction", {"unidirectional", "bidirectional"}, Direction::One};
  Attr<float> dropout{this, "dropout", 0};
  Attr<int64_t> seed{this, "seed", 0}, seed2{this, "seed2", 0};
  std::optional<Output> host_reserved;
  std::optional<Input> lengths;
  std::optional<Attr<int64_t>> num_proj;
  std::optional<Attr<bool>> is_training, time_major;

  int64_t batch_axis(const Site& site) const { return !time_major || site[*time_major]; }
  int64_t directions(const Site& site) const { return site[direction] == Direction::Both ? 2 : 1; }
  int64_t gates(const Site& site) const { return site[cell] == Cell::Lstm ? 4 : site[cell] == Cell::Gru ? 3 : 1; }
  // How many numbers the parameters have for each row of a gate, in matrices alone.
  int64_t columns(const Site& site, int64_t depth, int64_t runs, int64_t cells) const {
    int64_t both = directions(site), later = multiply_sizes(runs - both, multiply_sizes(cells, both));
    return add_sizes(add_sizes(multiply_sizes(depth, both), later), multiply_sizes(runs, cells));
  }

  void contract(Contract& c) const override {
    if (c[input_mode] != InputMode::Linear || (num_proj && c[*num_proj] != 0) || (c[*is_training] && c[dropout] != 0))
      fail(Code::Unimplemented, "evenflow lacks dropout, num_proj, and input modes other than linear_input");
    int64_t axis = batch_axis(c);
    Dims given = c.with_rank(input, 3), state = c.require(input_h, Dims::unknown(3).with(axis, given[axis]));
    if (c[cell] == Cell::Lstm) state = c.require(input_c, state);
    if (lengths) c.require(*lengths, {state[axis]});
    if (int64_t runs = state[!axis]; runs != kUnknown) {
      if (runs == 0 || runs % directions(c) != 0 || state[2] == 0 || given[2] == 0)
        c.fail(input_h, "has shape {}, but needs a state for each layer and direction, and inputs", state);
      int64_t per_row = add_sizes(columns(c, given[2], runs, state[2]), multiply_sizes(runs, 2));
      c.require(params, {multiply_sizes(multiply_sizes(state[2], gates(c)), per_row)});
    }
    c.set(output, given.with(2, multiply_sizes(state[2], directions(c))));
    c.set(output_h, state);
    c.set(output_c, c[cell] == Cell::Lstm ? state : Dims());
    c.set(reserve_space, {0});
    if (host_reserved) c.set(*host_reserved, {0});
  }

  // The next h, and for an LSTM the next c. The gates are i, f, c, o, or for a GRU r, u, c.
  Values step(const Site& site, const Value& driven, const Value& recurrent, const Values& state) const {
    if (site[cell] == Cell::Relu) return {emit<"Relu">({driven + recurrent})};
    if (site[cell] == Cell::Tanh) return {tanh(driven + recurrent)};
    if (site[cell] == Cell::Lstm) {
      Values sums = split_columns(driven + recurrent, 4);
      Value c = sigmoid(sums[1]) * state[1] + sigmoid(sums[0]) * tanh(sums[2]);
      return {sigmoid(sums[3]) * tanh(c), c};
    }
    Values x = split_columns(driven, 3), h = split_columns(recurrent, 3);
    Value candidate = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
    return {sigmoid(x[1] + h[1]) * (state[0] - candidate) + candidate};
  }

  // One layer in one direction. Beyond its length, a sequence keeps its state and gives zeros.
  Value run(const Expansion& e, Parameters& parameters, const Value& x, Values& state, bool backwards) const {
    int64_t steps = x.dims()[0], batch = x.dims()[1], cells = state[0].dims()[1], rows = gates(e) * cells;
    Value by_input = parameters.next_matrix(rows, x.dims()[2]), by_state = parameters.next_matrix(rows, cells);
    Value driven = times_matrix(rows_of(x.tensor, steps), by_input, true) + parameters.next_bias(rows);
    Value bias = parameters.next_bias(rows), zero = like(x, 0);
    driven = driven.tensor.view({steps, batch, rows});
    Tensor sequence = Tensor::empty(e[T], {steps, batch, cells});
    for (int64_t i = 0; i < steps && batch > 0; ++i) {
      int64_t t = backwards ? steps - 1 - i : i;
      Values next = step(e, step_of(driven, t), times_matrix(state[0], by_state, true) + bias, state);
      Value active;
      if (lengths)
        active = emit<"Greater">(
            {Value(e[*lengths].tensor.view({batch, 1})), constant(static_cast<double>(t), DType::Int32)});
      put_step(sequence, t, active ? select(active, next[0], zero) : next[0]);
      for (int64_t j = 0; j < state.size(); ++j) state[j] = active ? select(active, next[j], state[j]) : next[j];
      check_interrupt();
    }
    return sequence;
  }

  void cpu(Call& k) const override { run_expansion(k); }
  void expand(Expansion& e) const override {
    auto swapped = [&](const Value& x) {
      return batch_axis(e) == 1 ? x : emit<"Transpose">({x, int_vector({1, 0, 2})});
    };
    Value x = swapped(e[input]);
    Values first{swapped(e[input_h])}, last[2];
    if (e[cell] == Cell::Lstm) first.push_back(swapped(e[input_c]));
    for (int64_t length : lengths ? e[*lengths].tensor.ints() : Ints()) {
      if (length < 0 || length > x.dims()[0]) e.fail(*lengths, "holds {}, but there are {} steps", length, x.dims()[0]);
    }
    int64_t runs = first[0].dims()[0], cells = first[0].dims()[2];
    Parameters parameters(e[params].tensor, gates(e) * cells * columns(e, x.dims()[2], runs, cells));
    for (int64_t index = 0; index < runs;) {
      Values halves;
      for (int64_t half = 0; half < directions(e); ++half, ++index) {
        Values state;
        for (const Value& all : first) state.push_back(step_of(all, index));
        halves.push_back(run(e, parameters, x, state, half == 1));
        for (int64_t j = 0; j < state.size(); ++j) last[j].push_back(state[j]);
      }
      x = joined(halves, 2);
    }
    e.results = {swapped(x), swapped(stacked(last[0])), last[1].empty() ? like(x, 0) : swapped(stacked(last[1])),
                 Tensor::empty(e[T], {0})};
    if (host_reserved) e.results.push_back(Tensor::empty(DType::Int8, {0}));
  }
};
EF_OP_AS(CudnnRNN, CudnnRNN(1));
EF_OP_AS(CudnnRNNV2, CudnnRNN(2));
EF_OP_AS(CudnnRNNV3, CudnnRNN(3));

}  // namespace
}  // namespace ef

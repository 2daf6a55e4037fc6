// An LSTM cell in one op, and a whole sequence in one. Version 2 orders its gates i, f, c, o rather than i, c, f, o.
#include "core/host.h"
#include "ops/defs/cell.h"

namespace ef {
namespace {

// A step's results, in the order of the outputs.
enum Part { kInputGate, kState, kForgetGate, kOutputGate, kCandidate, kSquashed, kHidden, kParts };
constexpr std::string_view kPartNames[] = {"i", "cs", "f", "o", "ci", "co", "h"};

template <class Member>
void declare_parts(std::span<std::optional<Member>> members, Op* op, TypeAttr& T) {
  for (size_t i = 0; i < members.size(); ++i) members[i].emplace(op, kPartNames[i], T);
}

struct Lstm : Op {
  Lstm(int version, bool sequence)
      : version(version),
        length(sequence ? std::make_optional<Input>(this, "seq_len_max", DType::Int64) : std::nullopt) {}

  int version;
  TypeAttr T{this, "T", kFloat};
  std::optional<Input> length;  // steps beyond it give zeros
  Input x{this, "x", T}, cs_prev{this, "cs_prev", T}, h_prev{this, "h_prev", T}, w{this, "w", T};
  Input wci{this, "wci", T}, wcf{this, "wcf", T}, wco{this, "wco", T}, b{this, "b", T};

  // A sequence's kernel is its expansion, for the length that it is given.
  bool expands(const Site&) const override { return !length; }
  void cpu(Call& k) const override { run_expansion(k); }

  // Gives the shape of each part.
  Dims check(Contract& c) const {
    Dims given = c.with_rank(x, length ? 3 : 2), steps = given.first(length.has_value());
    Dims state = c.require(h_prev, c.require(cs_prev, {given[steps.rank()], kUnknown}));
    c.require(b, c.require(w, {add_sizes(given.back(), state[1]), multiply_sizes(state[1], 4)}).from(1));
    for (const Input* peephole : {&wci, &wcf, &wco}) c.require(*peephole, {state[1]});
    if (auto most = length ? c.scalar_int(*length) : std::nullopt;
        most && (*most < 0 || (steps.known() && *most > steps[0])))
      c.fail(*length, "is {}, but x has shape {}", *most, given);
    return steps + state;
  }

  // The weights of the input and of the state. The second is used at every step, so it keeps its packed form.
  Values split_weights(const Expansion& e) const {
    Values parts = split_off_state(e[w], size_along(e[cs_prev], 1), 0);
    parts[1] = parts[1].tensor.copy();
    parts[1].tensor.mark_as_weights();
    return parts;
  }
};

struct LstmForward final : Lstm {
  LstmForward(int version, bool sequence)
      : Lstm(version, sequence),
        forget_bias(version == 1 ? std::make_optional<Attr<float>>(this, "forget_bias", 1.0f) : std::nullopt) {
    declare_parts<Output>(parts, this, T);
  }

  std::optional<Attr<float>> forget_bias;
  Attr<float> cell_clip{this, "cell_clip", version == 1 ? 3.0f : 0.0f};
  Attr<bool> use_peephole{this, "use_peephole", false};
  std::optional<Output> parts[kParts];

  void contract(Contract& c) const override {
    for (Dims dims = check(c); const auto& part : parts) c.set(*part, dims);
  }

  Values step(const Expansion& e, const Value& sums, const Value& before) const {
    auto gate = [&](const Value& sum, const Value& state, const Input& peephole) {
      return sigmoid(e[use_peephole] ? sum + state * e[peephole] : sum);
    };
    Values gates = split_columns(sums, 4);
    if (version == 2) std::swap(gates[1], gates[2]);
    if (forget_bias) gates[2] = gates[2] + like(sums, e[*forget_bias]);
    Value i = gate(gates[0], before, wci), f = gate(gates[2], before, wcf), ci = tanh(gates[1]),
          cs = ci * i + before * f;
    if (e[cell_clip] > 0) cs = emit<"ClipByValue">({cs, like(cs, -e[cell_clip]), like(cs, e[cell_clip])});
    Value o = gate(gates[3], cs, wco), co = tanh(cs);
    return {i, cs, f, o, ci, co, co * o};
  }

  void expand(Expansion& e) const override {
    if (!length) return void(e.results = step(e, times_matrix(joined({e[x], e[h_prev]}, 1), e[w]) + e[b], e[cs_prev]));
    Value cs = e[cs_prev], h = e[h_prev];
    for (int part = 0; part < kParts; ++part) e.results.push_back(Tensor::zeros(e[T], e[x].dims().first(1) + h.dims()));
    int64_t steps = e[*length].tensor.int_at(0);
    if (h.tensor.size() == 0) return;
    Values weights = split_weights(e);
    Value driven = times_matrix(rows_of(e[x].tensor, steps), weights[0]) + e[b];
    driven = driven.tensor.view({steps, h.dims()[0], driven.dims()[1]});
    for (int64_t t = 0; t < steps; ++t) {
      Values now = step(e, step_of(driven, t) + times_matrix(h, weights[1]), cs);
      for (int part = 0; part < kParts; ++part) put_step(e.results[part].tensor, t, now[part]);
      cs = now[kState];
      h = now[kHidden];
      check_interrupt();
    }
  }

  void gradient(Grad& g) const override {
    for (Part part : {kInputGate, kForgetGate, kOutputGate, kCandidate, kSquashed}) {
      if (g.flowed(*parts[part]))
        fail(Code::Unimplemented, "evenflow lacks the gradient of {}'s {}", name, kPartNames[part]);
    }
    Values args(g.args);
    args.append(g.results);
    args.push_back(g[*parts[kState]]);
    args.push_back(g[*parts[kHidden]]);
    const Op& backward = version == 1 ? op_for<"BlockLSTMGrad">() : op_for<"BlockLSTMGradV2">();
    Values found = emit_all(backward, pointers_to(args), {{"use_peephole", g[use_peephole]}});
    for (int64_t i = 0; i < found.size(); ++i) g.outgoing[i + 1] = {found[i]};
  }
};
EF_OP_AS(LSTMBlockCell, LstmForward(1, false));
EF_OP_AS(BlockLSTM, LstmForward(1, true));
EF_OP_AS(BlockLSTMV2, LstmForward(2, true));

// These are not told of cell_clip, so gradients pass through it.
struct LstmBackward : Lstm {
  LstmBackward(int version, bool sequence) : Lstm(version, sequence) {
    declare_parts<Input>(std::span(parts).first(sequence ? kParts : kHidden), this, T);
    cs_grad.emplace(this, "cs_grad", T);
    h_grad.emplace(this, "h_grad", T);
  }

  std::optional<Input> parts[kParts], cs_grad, h_grad;
  Attr<bool> use_peephole{this, "use_peephole"};

  Dims check_all(Contract& c) const {
    Dims dims = c.require(*h_grad, c.require(*cs_grad, check(c)));
    for (const auto& part : parts) dims = part ? c.require(*part, dims) : dims;
    return dims;
  }

  // The gradients of the state before the step, of the gates' sums, and of the three peepholes.
  Values step(const Expansion& e, FunctionRef<Value(Part)> part, const Value& before, const Value& by_state,
              const Value& dh) const {
    Value i = part(kInputGate), f = part(kForgetGate), o = part(kOutputGate), ci = part(kCandidate),
          co = part(kSquashed);
    Value d_o = through_sigmoid(o, dh * co), dcs = through_tanh(co, dh * o) + by_state;
    if (e[use_peephole]) dcs = dcs + d_o * e[wco];
    Value di = through_sigmoid(i, dcs * ci), df = through_sigmoid(f, dcs * before), dci = through_tanh(ci, dcs * i);
    Value gates = version == 1 ? joined({di, dci, df, d_o}, 1) : joined({di, df, dci, d_o}, 1);
    if (!e[use_peephole]) {
      Value none = zeros_like(e[wci]);
      return {dcs * f, gates, none, none, none};
    }
    auto total = [](const Value& each) { return emit<"Sum">({each, int_scalar(0)}); };
    return {dcs * f + di * e[wci] + df * e[wcf], gates, total(di * before), total(df * before),
            total(d_o * part(kState))};
  }
};

struct LSTMBlockCellGrad final : LstmBackward {
  LSTMBlockCellGrad() : LstmBackward(1, false) {}

  Output cs_prev_grad{this, "cs_prev_grad", T}, dicfo{this, "dicfo", T};
  Output peephole_grads[3] = {{this, "wci_grad", T}, {this, "wcf_grad", T}, {this, "wco_grad", T}};

  void contract(Contract& c) const override {
    Dims state = check_all(c);
    c.set(cs_prev_grad, state);
    c.set(dicfo, {state[0], multiply_sizes(state[1], 4)});
    for (const Output& output : peephole_grads) c.set(output, {state[1]});
  }
  void expand(Expansion& e) const override {
    e.results = step(e, [&](Part part) { return e[*parts[part]]; }, e[cs_prev], e[*cs_grad], e[*h_grad]);
  }
};
EF_OP(LSTMBlockCellGrad);

struct BlockLSTMGrad final : LstmBackward {
  explicit BlockLSTMGrad(int version) : LstmBackward(version, true) {}

  Output grads[8] = {{this, "x_grad", T},   {this, "cs_prev_grad", T}, {this, "h_prev_grad", T}, {this, "w_grad", T},
                     {this, "wci_grad", T}, {this, "wcf_grad", T},     {this, "wco_grad", T},    {this, "b_grad", T}};

  void contract(Contract& c) const override {
    check_all(c);
    for (const Output& grad : grads) c.set(grad, c.inputs[grad.slot + 1]->dims());
  }

  void expand(Expansion& e) const override {
    for (const Output& grad : grads) e.results.push_back(Tensor::zeros(e[T], e.args[grad.slot + 1]->dims()));
    int64_t steps = e[*length].tensor.int_at(0);
    if (steps == 0 || e[h_prev].tensor.size() == 0) return;
    Value &dx = e.results[0], &dcs = e.results[1], &dh = e.results[2], &dw = e.results[3], *peepholes = &e.results[4];
    Values weights = split_weights(e);
    Tensor gates = Tensor::empty(e[T], {steps, dh.dims()[0], e[b].dims()[0]});
    for (int64_t t = steps - 1; t >= 0; --t) {
      Value before = t == 0 ? e[cs_prev] : step_of(e[*parts[kState]], t - 1);
      Values now = step(
          e, [&](Part part) { return step_of(e[*parts[part]], t); }, before, dcs + step_of(e[*cs_grad], t),
          dh + step_of(e[*h_grad], t));
      dcs = now[0];
      dh = times_matrix(now[1], weights[1], true);
      put_step(gates, t, now[1]);
      for (int i = 0; i < 3 && e[use_peephole]; ++i) peepholes[i] = peepholes[i] + now[2 + i];
      check_interrupt();
    }
    Value all = rows_of(gates, steps), hidden = joined({e[h_prev], rows_of(e[*parts[kHidden]].tensor, steps - 1)}, 0);
    put_step(dx.tensor, 0, times_matrix(all, weights[0], true));
    dw = emit<"MatMul">({joined({rows_of(e[x].tensor, steps), hidden}, 1), all}, {{"transpose_a", true}});
    e.results.back() = emit<"Sum">({all, int_scalar(0)});
  }
};
EF_OP_AS(BlockLSTMGrad, BlockLSTMGrad(1));
EF_OP_AS(BlockLSTMGradV2, BlockLSTMGrad(2));

}  // namespace
}  // namespace ef

// A GRU cell in one op. The reset gate applies before the candidate's product.
#include "ops/defs/cell.h"

namespace ef {
namespace {

struct GruCell : Composition {
  TypeAttr T{this, "T", kFloat};
  Input x{this, "x", T}, h_prev{this, "h_prev", T}, w_ru{this, "w_ru", T}, w_c{this, "w_c", T};
  Input b_ru{this, "b_ru", T}, b_c{this, "b_c", T};

  Dims checked_state(const Contract& c) const {
    Dims given = c.with_rank(x, 2), state = c.require(h_prev, {given[0], kUnknown});
    int64_t depth = add_sizes(given[1], state[1]), gates = multiply_sizes(state[1], 2);
    c.require(w_ru, {depth, gates});
    c.require(w_c, {depth, state[1]});
    c.require(b_ru, {gates});
    c.require(b_c, {state[1]});
    return state;
  }
};

struct GRUBlockCell final : GruCell {
  Output outputs[4] = {{this, "r", T}, {this, "u", T}, {this, "c", T}, {this, "h", T}};

  void contract(Contract& c) const override {
    for (Dims state = checked_state(c); const Output& output : outputs) c.set(output, state);
  }
  void expand(Expansion& e) const override {
    Values gates = split_columns(sigmoid(times_matrix(joined({e[x], e[h_prev]}, 1), e[w_ru]) + e[b_ru]), 2);
    Value candidate = tanh(times_matrix(joined({e[x], e[h_prev] * gates[0]}, 1), e[w_c]) + e[b_c]);
    e.results = {gates[0], gates[1], candidate, gates[1] * (e[h_prev] - candidate) + candidate};
  }
};
EF_OP(GRUBlockCell);

struct GRUBlockCellGrad final : GruCell {
  Input r{this, "r", T}, u{this, "u", T}, candidate{this, "c", T}, d_h{this, "d_h", T};
  Output d_x{this, "d_x", T}, d_h_prev{this, "d_h_prev", T}, d_candidate{this, "d_c_bar", T};
  Output d_gates{this, "d_r_bar_u_bar", T};

  void contract(Contract& c) const override {
    Dims state = checked_state(c);
    for (const Input* each : {&r, &u, &candidate, &d_h}) state = c.require(*each, state);
    c.set(d_x, c.with_rank(x, 2));
    c.set(d_h_prev, state);
    c.set(d_candidate, state);
    c.set(d_gates, {state[0], multiply_sizes(state[1], 2)});
  }
  void expand(Expansion& e) const override {
    Value cells = size_along(e[h_prev], 1), kept = e[d_h] * e[u], dc = through_tanh(e[candidate], e[d_h] - kept);
    Values by_candidate = split_off_state(times_matrix(dc, e[w_c], true), cells, 1);
    Value dr = through_sigmoid(e[r], by_candidate[1] * e[h_prev]);
    Value gates = joined({dr, through_sigmoid(e[u], e[d_h] * (e[h_prev] - e[candidate]))}, 1);
    Values by_gates = split_off_state(times_matrix(gates, e[w_ru], true), cells, 1);
    e.results = {by_gates[0] + by_candidate[0], by_gates[1] + by_candidate[1] * e[r] + kept, dc, gates};
  }
};
EF_OP(GRUBlockCellGrad);

}  // namespace
}  // namespace ef

// Einsum of one or two operands, as diagonals, sums, transposes and a batched product.
#include <algorithm>

#include "ops/defs/matrices.h"

namespace ef {
namespace {

// A label is a character, or for the axes under an ellipsis, their negative position from its end.
using Labels = Ints;
constexpr int64_t kEllipsis = 256;

template <class Keep>
Labels filtered(const Labels& labels, Keep keep) {
  Labels kept;
  for (int64_t label : labels) {
    if (keep(label) && !kept.contains(label)) kept.push_back(label);
  }
  return kept;
}

Labels joined(std::initializer_list<Labels> groups) {
  Labels all;
  for (const Labels& group : groups) all.append(group);
  return all;
}

int64_t place_of(const Labels& labels, int64_t label) { return std::ranges::find(labels, label) - labels.begin(); }

struct Equation {
  Equation(std::string_view text, Inputs operands) {
    size_t arrow = text.find("->");
    if (arrow == text.npos || text.find("->", arrow + 2) != text.npos)
      invalid("equation '{}' must have exactly one '->'", text);
    output = parse(text.substr(arrow + 2));
    for (size_t begin = 0, end; begin <= arrow; begin = end + 1) {
      end = std::min(text.find(',', begin), arrow);
      inputs.push_back(parse(text.substr(begin, end - begin)));
    }
    if (inputs.size() != std::ssize(operands) || inputs.size() > 2) {
      invalid("equation '{}' has {} inputs and got {}, but needs one or two of each", text, inputs.size(),
              operands.size());
    }
    int64_t widest = 0;
    for (int64_t i = 0; i < inputs.size(); ++i) {
      const Dims& dims = operands[i]->dims();
      bool open = inputs[i].contains(kEllipsis);
      int64_t extra = dims.ranked() ? dims.rank() - (inputs[i].size() - open) : 0;
      if (extra < 0 || (extra > 0 && !open))
        invalid("inputs[{}] has shape {}, which does not suit equation '{}'", i, dims, text);
      ranked &= dims.ranked() || !open;
      widest = std::max(widest, extra);
      spell_out(inputs[i], extra);
    }
    if (widest > 0 && !output.contains(kEllipsis))
      invalid("equation '{}' needs '...' in its output, for {} axes", text, widest);
    spell_out(output, widest);
    for (int64_t label : output) {
      if (!inputs[0].contains(label) && !inputs.back().contains(label)) {
        invalid("equation '{}' has the output label '{}', which no input has", text, static_cast<char>(label));
      }
    }
  }

  static Labels parse(std::string_view text) {
    Labels labels;
    while (!text.empty()) {
      bool ellipsis = text.starts_with("...") && !labels.contains(kEllipsis);
      if (!ellipsis && text[0] == '.') invalid("an equation's subscripts may have one '...' each, and no other dots");
      if (labels.size() > kMaxRank) invalid("an equation's subscripts may have at most {} labels each", kMaxRank);
      labels.push_back(ellipsis ? kEllipsis : static_cast<unsigned char>(text[0]));
      text.remove_prefix(ellipsis ? 3 : 1);
    }
    return labels;
  }

  static void spell_out(Labels& labels, int64_t axes) {
    int64_t at = place_of(labels, kEllipsis);
    if (at == labels.size()) return;
    labels.erase(at);
    for (int64_t i = 1; i <= axes; ++i) labels.insert(at, -i);
  }

  SmallVector<Labels, 2> inputs;
  Labels output;
  bool ranked = true;  // every ellipsis stands for a known number of axes
};

// A value with a label on each axis.
struct Term {
  void transpose(const Labels& wanted) {
    Ints order;
    for (int64_t label : wanted) order.push_back(place_of(labels, label));
    permute(order);
  }

  void permute(const Ints& order) {
    if (std::ranges::is_sorted(order)) return;
    value = emit<"Transpose">({value, int_vector(order)});
    Labels old = labels;
    for (int64_t i = 0; i < order.size(); ++i) labels[i] = old[order[i]];
  }

  void take_diagonals() {
    for (int64_t axis = labels.size(); axis-- > 0;) {
      int64_t first = place_of(labels, labels[axis]);
      if (first == axis) continue;
      Ints order;
      for (int64_t i = 0; i < labels.size(); ++i) {
        if (i != first && i != axis) order.push_back(i);
      }
      permute(joined({order, {first, axis}}));
      value = diagonal_of(value);
      labels.pop_back();
      return take_diagonals();
    }
  }

  void sum_all_but(const Labels& needed) {
    Ints axes;
    for (int64_t i = 0; i < labels.size(); ++i) {
      if (!needed.contains(labels[i])) axes.push_back(i);
    }
    if (!axes.empty()) value = emit<"Sum">({value, int_vector(axes)});
    labels = filtered(labels, [&](int64_t label) { return needed.contains(label); });
  }

  // Gives the axes these labels. Those that repeat become diagonals.
  void arrange(const Labels& wanted) {
    Labels distinct = wanted;
    for (int64_t i = 0; i < wanted.size(); ++i) {
      if (place_of(wanted, wanted[i]) == i) continue;
      transpose(joined({filtered(labels, [&](int64_t label) { return label != wanted[i]; }), {wanted[i]}}));
      value = diagonal_matrix(value);
      labels.push_back(distinct[i] = kEllipsis + i);
    }
    transpose(distinct);
  }

  Dims sizes(const Labels& group) const {
    Dims dims;
    for (int64_t label : group) dims.push_back(value.dims()[place_of(labels, label)]);
    return dims;
  }

  Value value;
  Labels labels;
};

Value reshape_to(const Value& x, const Dims& dims) { return reshape(x, int_vector(dims, DType::Int64)); }

Term contract_pair(const Term& x, const Term& y, const Labels& output) {
  Labels batch = filtered(output, [&](int64_t label) { return x.labels.contains(label) && y.labels.contains(label); });
  Labels summed = filtered(x.labels, [&](int64_t label) { return !output.contains(label); });
  auto own = [&](int64_t label) { return !batch.contains(label) && !summed.contains(label); };
  Labels rows = filtered(x.labels, own), columns = filtered(y.labels, own);
  // The term as a batch of matrices, and whether they are transposed, which is cheaper to leave to the product.
  auto as_matrices = [&](Term term, const Labels& first, const Labels& second) {
    bool flipped = !kComplex.has(term.value.dtype()) && !first.empty() && !second.empty() &&
                   term.labels == joined({batch, second, first});
    if (!flipped) term.transpose(joined({batch, first, second}));
    Dims inner{term.sizes(flipped ? second : first).count(), term.sizes(flipped ? first : second).count()};
    return std::pair(reshape_to(term.value, term.sizes(batch) + inner), flipped);
  };
  auto [left, flip_left] = as_matrices(x, rows, summed);
  auto [right, flip_right] = as_matrices(y, summed, columns);
  Value product = summed.empty() ? left * right
                                 : emit<"BatchMatMulV2">({left, right}, {{"adj_x", flip_left}, {"adj_y", flip_right}});
  Dims dims = product.dims().first(batch.size()) + x.sizes(rows) + y.sizes(columns);
  return {reshape_to(product, dims), joined({batch, rows, columns})};
}

struct Einsum final : Op {
  Attr<std::string> equation{this, "equation"};
  Count N{this, "N", 1};
  TypeAttr T{this, "T", kNumeric};
  InputList operands{this, "inputs", T, N};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Equation parsed(c[equation], c.inputs);
    if (!parsed.ranked) return void(c.set(output, Dims::unranked()));
    auto size_of_label = [&](int64_t label) {
      Dims size{label < 0 ? 1 : kUnknown};
      for (int64_t i = 0; i < parsed.inputs.size(); ++i) {
        const Dims& dims = c.input(operands, i).dims();
        for (int64_t axis = 0; axis < dims.size(); ++axis) {
          if (parsed.inputs[i][axis] != label) continue;
          Dims here{dims[axis]};
          if (label < 0 ? !broadcast_with(size, here) : !size.fits(here)) {
            invalid("inputs[{}] has shape {}, but equation '{}' needs size {} in axis {}", i, dims, c[equation],
                    size[0], axis);
          }
          if (label >= 0) size = size.merged(here);
        }
      }
      return size[0];
    };
    for (int64_t label : joined({parsed.inputs[0], parsed.inputs.back()})) size_of_label(label);
    Dims dims;
    for (int64_t label : parsed.output) dims.push_back(size_of_label(label));
    c.set(output, dims);
  }

  // The parts depend on the shapes, so until those are known it stays one op.
  bool expands(const Site& site) const override {
    return std::ranges::all_of(site.inputs, [](const Tensor* input) { return input->dims().known(); });
  }

  void expand(Expansion& e) const override {
    Equation parsed(e[equation], e.inputs);
    SmallVector<Term, 2> terms;
    for (int64_t i = 0; i < parsed.inputs.size(); ++i) {
      Term& term = terms.emplace_back(Term{*e.args[i], parsed.inputs[i]});
      term.take_diagonals();
      term.sum_all_but(parsed.inputs.size() == 1 ? parsed.output : joined({parsed.output, parsed.inputs[1 - i]}));
    }
    Term result = terms.size() == 1 ? terms[0] : contract_pair(terms[0], terms[1], parsed.output);
    result.arrange(parsed.output);
    e.results = {result.value};
  }

  // For unknown shapes. An operand's gradient is another Einsum, once the other side has every label that it needs.
  void gradient(Grad& g) const override {
    std::string_view text = g[equation];
    size_t arrow = text.find("->"), comma = std::min(text.find(','), arrow);
    std::string result(text.substr(arrow + 2)), sides[2] = {std::string(text.substr(0, comma))};
    if (comma < arrow) sides[1] = text.substr(comma + 1, arrow - comma - 1);
    for (int64_t i = 0; i < g.count(operands); ++i) {
      if (!g.wants(operands, i)) continue;
      const Value& x = g.saved(operands, i);
      std::string mine = sides[i], other = sides[1 - i], reached;
      bool open = mine.find('.') != mine.npos, spread = result.find('.') != result.npos;
      for (char label : mine) {
        if (label != '.' && (result + other).find(label) != mine.npos && reached.find(label) == mine.npos)
          reached += label;
      }
      if (spread) reached.insert(0, "...");
      auto einsum = [&](const std::string& formula, std::initializer_list<ArgRef> args) {
        return emit<"Einsum">(args, {{"equation", formula}});
      };
      Value dx = comma < arrow
                     ? einsum(format("{},{}->{}", result, other, reached), {g[output], conj(g.saved(operands, 1 - i))})
                     : einsum(format("{}->{}", result, reached), {g[output]});
      // Ones with the operand's distinct labels, whose ellipsis leads, bring back the axes that were summed.
      std::string distinct = "...";
      for (char label : mine) {
        if (distinct.find(label) == mine.npos) distinct += label;
      }
      Value ones = ones_like(einsum(format("{}->{}", mine, distinct), {x}));
      dx = unbroadcast(einsum(format("{},{}->{}", reached, distinct, distinct), {dx, ones}), ones);
      g.set(operands, einsum(format("{}->{}", open ? distinct : distinct.substr(3), mine), {dx}), i);
    }
  }
};
EF_OP(Einsum);

}  // namespace
}  // namespace ef

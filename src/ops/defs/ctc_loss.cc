// The probability of some labels, summed over their alignments by the forward-backward algorithm.
#include "core/host.h"
#include "ops/defs/ctc.h"
#include "ops/defs/row_splits.h"

namespace ef {
namespace {

// The states are the labels, with a blank before, between and after them.
struct Alignments {
  std::vector<int32_t> states;
  bool merges;  // a label may last for several steps

  int64_t size() const { return std::ssize(states); }
  bool may_stay(int64_t u) const { return merges || u % 2 == 0; }
  bool may_skip_to(int64_t u) const { return u % 2 == 1 && u > 1 && !(merges && states[u] == states[u - 2]); }

  // Gives the loss. Row t of the log probabilities and of their exponentials is at t * stride; those become the
  // gradient.
  double loss(const double* scores, double* gradient, int64_t stride, int64_t steps) const {
    Tensor memory = Tensor::empty(DType::Float64, {steps, size()});
    std::vector<double> start(size(), kLogZero), after(size(), kLogZero);
    start[0] = 0;
    for (int64_t t = 0; t < steps; ++t) {
      double* now = memory.mutable_data<double>() + t * size();
      const double* last = t == 0 ? start.data() : now - size();
      for (int64_t u = 0; u < size(); ++u) {
        double paths = sum(may_stay(u) ? last[u] : kLogZero, u > 0 ? last[u - 1] : kLogZero,
                           may_skip_to(u) ? last[u - 2] : kLogZero);
        now[u] = paths + scores[t * stride + states[u]];
      }
      check_interrupt();
    }
    const double* end = memory.data<double>() + memory.size();
    double total = log_add(end[-1], size() > 1 ? end[-2] : kLogZero);
    std::fill(after.end() - std::min<int64_t>(size(), 2), after.end(), 0);
    for (int64_t t = steps - 1; t >= 0 && total != kLogZero; --t) {
      for (int64_t u = 0; u < size(); ++u) {
        gradient[t * stride + states[u]] -= std::exp(memory.data<double>()[t * size() + u] + after[u] - total);
        after[u] += scores[t * stride + states[u]];
      }
      for (int64_t u = 0; u < size(); ++u) {
        after[u] = sum(may_stay(u) ? after[u] : kLogZero, u + 1 < size() ? after[u + 1] : kLogZero,
                       u + 2 < size() && may_skip_to(u + 2) ? after[u + 2] : kLogZero);
      }
    }
    return -total;
  }

  static double sum(double a, double b, double c) { return log_add(log_add(a, b), c); }
};

// The blank is the last class, or in version 2 the first.
struct CTCLoss final : Op {
  explicit CTCLoss(int version)
      : T(version == 1 ? std::make_optional<TypeAttr>(this, "T", kFloat - kHalves, DType::Float32) : std::nullopt) {}

  std::optional<TypeAttr> T;
  Input logits{this, "inputs", T ? ArgType(*T) : DType::Float32}, indices{this, "labels_indices", DType::Int64};
  Input values{this, "labels_values", DType::Int32}, lengths{this, "sequence_length", DType::Int32};
  Output loss{this, "loss", logits.type}, slope{this, "gradient", logits.type};
  Attr<bool> collapses{this, "preprocess_collapse_repeated", false}, merges{this, "ctc_merge_repeated", true};
  Attr<bool> ignores_longer{this, "ignore_longer_outputs_than_inputs", false};
  Frames frames{logits, lengths};

  void contract(Contract& c) const override {
    Dims dims = frames.check(c);
    c.require(indices, c.with_rank(values, 1) + Dims{2});
    c.set(loss, {dims[1]});
    c.set(slope, dims);
  }

  // Blanks may pad the labels at the end.
  Alignments alignments(const Call& k, const Grouping& rows, int64_t row) const {
    auto classes = static_cast<int32_t>(k[logits].dims()[2]), blank = T ? classes - 1 : 0;
    Alignments found{{blank}, k[merges]};
    bool ended = false;
    for (int64_t at = rows.starts()[row], last = -1; at < rows.starts()[row + 1]; ++at) {
      int32_t label = k[values].data<int32_t>()[rows.item(at)];
      bool pads = label == blank || label >= classes;
      if (label < 0 || (ended && !pads))
        k.fail(values, "holds {} in row {}, but labels must be classes other than the blank, {}", label, row, blank);
      ended |= pads;
      if (!pads && !(k[collapses] && label == last)) found.states.insert(found.states.end(), {label, blank});
      last = label;
    }
    return found;
  }

  void cpu(Call& k) const override {
    const int32_t* length = frames.checked_lengths(k);
    int64_t steps = k[logits].dims()[0], batch = k[lengths].size(), classes = k[logits].dims()[2];
    Grouping rows(k[indices].data<int64_t>(), 2, k[values].size(), batch, indices.name);
    Tensor scores = loops::cast(frames.log_probabilities(k), DType::Float64);
    Tensor gradient = loops::evaluate(loops::Formula::Exp, {scores}), losses = Tensor::zeros(DType::Float64, {batch});
    parallel_for(batch, steps * 200 * (1 + k[values].size() / (batch + 1)), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        Alignments labels = alignments(k, rows, row);
        int64_t needed = labels.size() / 2, used = needed > length[row] ? 0 : length[row];
        if (needed > length[row] && !k[ignores_longer]) {
          invalid("Not enough time for target transition sequence {} (required: {}, available: {})", row, needed,
                  length[row]);
        }
        double* own = gradient.mutable_data<double>() + row * classes;
        if (used > 0)
          losses.mutable_data<double>()[row] =
              labels.loss(scores.data<double>() + row * classes, own, batch * classes, used);
        for (int64_t t = used; t < steps; ++t) std::fill_n(own + t * batch * classes, classes, 0);
      }
    });
    k.set(loss, loops::cast(losses, k[logits].dtype()));
    k.set(slope, loops::cast(gradient, k[logits].dtype()));
  }

  void gradient(Grad& g) const override {
    if (g.flowed(slope)) fail(Code::Unimplemented, "evenflow lacks the second derivative of {}", name);
    g.set(logits, reshape(g[loss], int_vector({-1, 1})) * g.saved(slope));
  }
};
EF_OP_AS(CTCLoss, CTCLoss(1));
EF_OP_AS(CTCLossV2, CTCLoss(2));

}  // namespace
}  // namespace ef

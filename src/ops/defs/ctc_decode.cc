// Finding the likeliest labels of a sequence.
#include <algorithm>

#include "core/allocator.h"
#include "core/host.h"
#include "core/scalar.h"
#include "ops/defs/ctc.h"
#include "ops/defs/sparse_entries.h"

namespace ef {
namespace {

using Labels = std::vector<int64_t>;

// The three parts of a sparse matrix with these rows.
Tensors as_sparse(std::span<const Labels> rows) {
  Labels splits{0}, all;
  for (const Labels& row : rows) {
    all.insert(all.end(), row.begin(), row.end());
    splits.push_back(std::ssize(all));
  }
  int64_t longest = 0;
  Tensor indices = indices_of_rows(splits, longest);
  return {indices, Tensor::of_ints(DType::Int64, {std::ssize(all)}, all),
          Tensor::vector(DType::Int64, {std::ssize(rows), longest})};
}

struct Decoder : Op {
  Decoder() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kFloat - kHalves, DType::Float32};
  Input logits{this, "inputs", T}, lengths{this, "sequence_length", DType::Int32};
  Frames frames{logits, lengths};
};

// Takes the best class at each step. What it calls log_probability is minus the sum of their logits.
struct CTCGreedyDecoder final : Decoder {
  SparseOutput decoded{this, DType::Int64, {"decoded_indices", "decoded_values", "decoded_shape"}};
  Output log_probability{this, "log_probability", T};
  Attr<bool> merge_repeated{this, "merge_repeated", false};
  Attr<int64_t> blank_index{this, "blank_index", -1};

  void contract(Contract& c) const override {
    Dims dims = frames.check(c);
    if (dims[2] != kUnknown && (c[blank_index] < -dims[2] || c[blank_index] >= dims[2]))
      c.fail(blank_index, "is {}, but there are {} classes", c[blank_index], dims[2]);
    decoded.declare(c, 2);
    c.set(log_probability, {dims[1], 1});
  }
  void cpu(Call& k) const override {
    const int32_t* length = frames.checked_lengths(k);
    int64_t batch = k[lengths].size(), classes = k[logits].dims()[2], blank = (k[blank_index] + classes) % classes;
    Tensor best, peaks = loops::reduce(loops::Formula::Maximum, k[logits], {0, 0, 1}, k[logits].dims().first(2));
    {
      ContextScope executing({});
      best = emit<"ArgMax">({Value(k[logits]), Value(Tensor::scalar(2))}).tensor;
    }
    peaks = loops::cast(peaks, DType::Float64);
    Tensor totals = Tensor::zeros(DType::Float64, {batch, 1});
    std::vector<Labels> rows(batch);
    for (int64_t row = 0; row < batch; ++row) {
      for (int64_t t = 0, last = -1; t < length[row]; ++t) {
        int64_t label = best.data<int64_t>()[t * batch + row], before = std::exchange(last, label);
        totals.mutable_data<double>()[row] -= peaks.data<double>()[t * batch + row];
        if (label != blank && !(k[merge_repeated] && label == before)) rows[row].push_back(label);
      }
    }
    k.outputs = as_sparse(rows);
    k.outputs.push_back(loops::cast(totals, k[T]));
  }
};
EF_OP(CTCGreedyDecoder);

// Keeps the `width` likeliest prefixes, as nodes of a tree of labels. The last class is the blank.
template <class T>
class BeamSearch {
 public:
  BeamSearch(int64_t width, int64_t classes) : width_(width), blank_(classes - 1), child_for_(classes, kNone) {
    nodes_.push_back({.now = {0, 0, kZero}});
  }

  void step(const T* scores) {
    check_interrupt();
    std::vector<int64_t> parents = ranked();
    for (int64_t id : parents) nodes_[id].before = nodes_[id].now;
    for (int64_t id : parents) continue_prefix(nodes_[id], scores);
    std::make_heap(beam_.begin(), beam_.end(), likelier());
    for (int64_t id : parents) {
      if (admits(nodes_[id].before.total)) extend_prefix(id, scores);
    }
  }

  // The beam, from the likeliest.
  std::vector<int64_t> ranked() const {
    std::vector<int64_t> order = beam_;
    std::sort(order.begin(), order.end(), likelier());
    return order;
  }
  T score(int64_t id) const { return nodes_[id].now.total; }
  Labels labels(int64_t id) const {
    Labels found;
    for (; id != 0; id = nodes_[id].parent) found.push_back(nodes_[id].label);
    std::ranges::reverse(found);
    return found;
  }

 private:
  static constexpr int64_t kNone = -1;
  static constexpr T kZero = kLogZero;

  // The log probabilities of a prefix's paths: all, those that end with a blank, and the others.
  struct Paths {
    T total = kZero, blank = kZero, label = kZero;
  };
  struct Node {
    int64_t parent = kNone, label = kNone, first_child = kNone, sibling = kNone;
    Paths before, now;
  };

  auto likelier() const {
    return [this](int64_t a, int64_t b) { return score(a) > score(b) || (score(a) == score(b) && a < b); };
  }
  bool is_full() const { return std::ssize(beam_) == width_; }
  bool admits(T total) const { return total > (is_full() ? score(beam_.front()) : kZero); }
  // A label can follow itself only after a blank.
  static T reaching(const Node& parent, int64_t label) {
    return label == parent.label ? parent.before.blank : parent.before.total;
  }

  void continue_prefix(Node& node, const T* scores) {
    if (node.parent != kNone) {
      const Node& parent = nodes_[node.parent];
      if (parent.now.total != kZero) node.now.label = log_add(node.now.label, reaching(parent, node.label));
      node.now.label += scores[node.label];
    }
    node.now.blank = node.before.total + scores[blank_];
    node.now.total = log_add(node.now.blank, node.now.label);
    if (std::isnan(node.now.total)) invalid("inputs holds a step whose probabilities are NaN");
  }

  void extend_prefix(int64_t id, const T* scores) {
    for (int64_t child = nodes_[id].first_child; child != kNone; child = nodes_[child].sibling)
      child_for_[nodes_[child].label] = child;
    for (int64_t label = 0; label < blank_; ++label) {
      int64_t child = std::exchange(child_for_[label], kNone);
      if (child != kNone && score(child) != kZero) continue;
      T total = scores[label] + reaching(nodes_[id], label);
      if (admits(total)) {
        admit(child == kNone ? add_child(id, label) : child, total);
      } else if (child != kNone) {
        nodes_[child].before = {};
      }
    }
  }

  int64_t add_child(int64_t parent, int64_t label) {
    if (nodes_.size() == nodes_.capacity()) check_room(2 * std::ssize(nodes_), sizeof(Node));
    nodes_.push_back({parent, label, kNone, nodes_[parent].first_child});
    return nodes_[parent].first_child = std::ssize(nodes_) - 1;
  }

  void admit(int64_t id, T total) {
    if (is_full()) {
      std::pop_heap(beam_.begin(), beam_.end(), likelier());
      nodes_[beam_.back()].now = {};
      beam_.pop_back();
    }
    nodes_[id].now = {total, kZero, total};
    beam_.push_back(id);
    std::push_heap(beam_.begin(), beam_.end(), likelier());
  }

  int64_t width_, blank_;
  std::vector<Node> nodes_;
  std::vector<int64_t> beam_{0};  // during a step, a heap with the least likely in front
  std::vector<int64_t> child_for_;
};

struct CTCBeamSearchDecoder final : Decoder {
  Count beam_width{this, "beam_width", 1}, top_paths{this, "top_paths", 1};
  OutputList indices{this, "decoded_indices", DType::Int64, top_paths};
  OutputList values{this, "decoded_values", DType::Int64, top_paths};
  OutputList shapes{this, "decoded_shape", DType::Int64, top_paths};
  Output log_probability{this, "log_probability", T};
  Attr<bool> merge_repeated{this, "merge_repeated", true};

  void contract(Contract& c) const override {
    int64_t batch = frames.check(c)[1], paths = c.output_count(indices);
    if (paths > c[beam_width]) c.fail(top_paths, "is {}, which is more than beam_width, {}", paths, c[beam_width]);
    for (int64_t i = 0; i < paths; ++i) c.set(indices, {kUnknown, 2});
    for (int64_t i = 0; i < paths; ++i) c.set(values, {kUnknown});
    for (int64_t i = 0; i < paths; ++i) c.set(shapes, {2});
    c.set(log_probability, {batch, paths});
  }

  void cpu(Call& k) const override {
    const int32_t* length = frames.checked_lengths(k);
    int64_t batch = k[lengths].size(), classes = k[logits].dims()[2], paths = k[top_paths];
    Tensor scores = frames.log_probabilities(k), totals = k.out(log_probability);
    check_room(totals.size(), sizeof(Labels));
    if (batch > 0) check_room(classes, sizeof(int64_t));
    std::vector<Labels> found(totals.size());
    dispatch<kFloat - kHalves>(k[T], [&]<class Float>() {
      parallel_for(batch, scores.size() / (batch + 1) * 100, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          BeamSearch<Float> search(k[beam_width], classes);
          for (int64_t t = 0; t < length[row]; ++t) search.step(scores.data<Float>() + (t * batch + row) * classes);
          std::vector<int64_t> best = search.ranked();
          if (std::ssize(best) < paths)
            k.fail(top_paths, "is {}, but sequence {} has only {} paths", paths, row, best.size());
          for (int64_t path = 0; path < paths; ++path) {
            Labels& labels = found[path * batch + row] = search.labels(best[path]);
            if (k[merge_repeated]) labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
            totals.mutable_data<Float>()[row * paths + path] = search.score(best[path]);
          }
        }
      });
    });
    for (int64_t path = 0; path < paths; ++path) {
      Tensors parts = as_sparse(std::span(found).subspan(path * batch, batch));
      k.set(indices, parts[0], path);
      k.set(values, parts[1], path);
      k.set(shapes, parts[2], path);
    }
  }
};
EF_OP(CTCBeamSearchDecoder);

}  // namespace
}  // namespace ef

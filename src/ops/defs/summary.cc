// TensorFlow 1's summaries, which are serialised messages for the program to fetch and write.
#include "ops/defs/summary.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

#include "loops/elementwise.h"
#include "ops/defs/utf8.h"

namespace ef {

void merge_input(const Call& k, const Input& input, google::protobuf::MessageLite& message) {
  for (int64_t i = 0; i < k.count(input); ++i) {
    for (const std::string& bytes : strings_of(k.input(input, i))) {
      if (message.MergeFromString(bytes)) continue;
      k.fail(input, "holds '{}', which is not a {}", excerpt(bytes), message.GetTypeName());
    }
  }
}

proto::Summary::Value& add_tagged(proto::Summary& summary, const Call& k, const Input& tags, int64_t index) {
  const std::string& tag = strings_of(k[tags])[index];
  // A reader would stop at an event whose tag it cannot decode.
  for (std::string_view rest = tag; !rest.empty();) {
    if (take_character(rest) == kMalformed) k.fail(tags, "holds '{}', which is not UTF-8", excerpt(tag));
  }
  proto::Summary::Value& value = *summary.add_value();
  value.set_tag(tag);
  return value;
}

void add_tensor(proto::Summary& summary, const Call& k, const Input& tag, const Input& tensor, const Input& metadata) {
  proto::Summary::Value& value = add_tagged(summary, k, tag);
  *value.mutable_tensor() = io::encode(k[tensor]);
  if (total_length(k[metadata]) > 0) merge_input(k, metadata, *value.mutable_metadata());
}

namespace {

struct SummaryOp : Op {
  SummaryOp() : Op(kNoGradient) {}

  Output output{this, "summary", DType::String};

  virtual void check(const Contract&) const {}
  virtual void describe(const Call& k, proto::Summary& summary) const = 0;

  void contract(Contract& c) const override {
    check(c);
    c.set(output, {});
  }
  void cpu(Call& k) const override {
    proto::Summary summary;
    describe(k, summary);
    k.set(output, Tensor::scalar(io::serialize(summary)));
  }
};

struct ScalarSummary final : SummaryOp {
  TypeAttr T{this, "T", kReal};
  Input tags{this, "tags", DType::String}, values{this, "values", T};

  void check(const Contract& c) const override { c.require(values, c[tags]); }
  void describe(const Call& k, proto::Summary& summary) const override {
    Tensor numbers = loops::cast(k[values], DType::Float32);
    for (int64_t i = 0; i < numbers.size(); ++i)
      add_tagged(summary, k, tags, i).set_simple_value(numbers.data<float>()[i]);
  }
};
EF_OP(ScalarSummary);

// The right edges of the buckets, which grow by a tenth each, either way from zero.
const std::vector<double>& bucket_limits() {
  static const std::vector<double> limits = [] {
    std::vector<double> edges{1e-12};
    while (edges.back() * 1.1 < 1e20) edges.push_back(edges.back() * 1.1);
    edges.push_back(DBL_MAX);
    std::vector<double> both{0};
    for (double edge : edges) both.insert(both.end(), {-edge, edge});
    std::ranges::sort(both);
    return both;
  }();
  return limits;
}

struct HistogramSummary final : SummaryOp {
  TypeAttr T{this, "T", kReal, DType::Float32};
  Input tag{this, "tag", DType::String}, values{this, "values", T};

  void check(const Contract& c) const override { c.require_scalar(tag); }
  void describe(const Call& k, proto::Summary& summary) const override {
    const std::vector<double>& limits = bucket_limits();
    std::vector<double> counts(limits.size());
    double low = DBL_MAX, high = -DBL_MAX, sum = 0, squares = 0;
    Tensor numbers = loops::cast(k[values], DType::Float64);
    for (double x : std::span(numbers.data<double>(), numbers.size())) {
      if (!std::isfinite(x)) {
        invalid("{} in summary histogram for: {}", std::isnan(x) ? "Nan" : "Infinity", excerpt(strings_of(k[tag])[0]));
      }
      size_t bucket = 0;  // found without branches, since they could not be predicted
      for (size_t span = limits.size(); span > 1; span -= span / 2)
        bucket += (limits[bucket + span / 2 - 1] <= x) * (span / 2);
      ++counts[bucket];
      low = std::min(low, x);
      high = std::max(high, x);
      sum += x;
      squares += x * x;
    }
    proto::HistogramProto& histogram = *add_tagged(summary, k, tag).mutable_histo();
    histogram.set_min(low);
    histogram.set_max(high);
    histogram.set_num(static_cast<double>(numbers.size()));
    histogram.set_sum(sum);
    histogram.set_sum_squares(squares);
    for (size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] == 0 && i + 1 < counts.size() && counts[i + 1] == 0) continue;  // empty neighbours are merged
      histogram.add_bucket_limit(limits[i]);
      histogram.add_bucket(counts[i]);
    }
  }
};
EF_OP(HistogramSummary);

struct TensorSummaryV2 final : SummaryOp {
  TypeAttr T{this, "T", kPlain | kString};
  Input tag{this, "tag", DType::String}, tensor{this, "tensor", T};
  Input metadata{this, "serialized_summary_metadata", DType::String};

  void check(const Contract& c) const override {
    c.require_scalar(tag);
    c.require_scalar(metadata);
  }
  void describe(const Call& k, proto::Summary& summary) const override {
    add_tensor(summary, k, tag, tensor, metadata);
  }
};
EF_OP(TensorSummaryV2);

struct MergeSummary final : SummaryOp {
  Count N{this, "N", 1};
  InputList parts{this, "inputs", DType::String, N};

  void describe(const Call& k, proto::Summary& summary) const override {
    merge_input(k, parts, summary);
    std::set<std::string_view> tags;
    for (const proto::Summary::Value& value : summary.value()) {
      if (value.tag().empty() || tags.insert(value.tag()).second) continue;
      invalid("Duplicate tag {} found in summary inputs", excerpt(value.tag()));
    }
  }
};
EF_OP(MergeSummary);

}  // namespace
}  // namespace ef

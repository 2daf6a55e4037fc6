// Joining strings. Each op works out the size of its results first, since they can be far larger than its inputs.
#include <algorithm>

#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/row_splits.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

// Sets `result` to `part(0)` to `part(count - 1)`, with separators between.
template <class Part>
void join(std::string& result, int64_t count, std::string_view separator, const Part& part) {
  if (count == 0) return;
  size_t length = separator.size() * (count - 1);
  for (int64_t i = 0; i < count; ++i) length += part(i).size();
  result.resize(length);
  char* end = result.data();
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0) end = std::copy(separator.begin(), separator.end(), end);
    std::string_view text = part(i);
    end = std::copy(text.begin(), text.end(), end);
  }
}

// The bytes of all the strings, with a separator for each.
int64_t joined_length(const Tensor& texts, std::string_view separator) {
  return add_sizes(total_length(texts), multiply_sizes(texts.size(), std::ssize(separator)));
}

// Checks that `bytes` can be held, then calls `make(text, i)` for each string of `result`.
template <class Make>
void make_strings(const Tensor& result, int64_t bytes, const Make& make) {
  if (result.size() == 0) return;
  check_room(bytes, 1);
  parallel_for(result.size(), kStringCost + 4 * (bytes / result.size()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) make(result.mutable_data<std::string>()[i], i);
  });
}

// The inputs have one shape, or are scalars.
struct StringJoin final : Op {
  StringJoin() : Op(kNoGradient) {}

  Count N{this, "N", 0};
  InputList inputs{this, "inputs", DType::String, N};
  Output output{this, "output", DType::String};
  Attr<std::string> separator{this, "separator", ""};

  void contract(Contract& c) const override {
    Dims shape;
    bool any_unranked = false;
    for (int64_t i = 0; const Tensor* part : c.list(inputs)) {
      any_unranked |= part->rank() == kUnknown;
      if (part->rank() > 0) shape = shape.empty() ? part->dims() : c.require(inputs, shape, i);
      ++i;
    }
    c.set(output, shape.empty() && any_unranked ? Dims::unranked() : shape);
  }
  void cpu(Call& k) const override {
    const Tensor& result = k.out(output);
    Inputs parts = k.list(inputs);
    std::string_view between = k[separator];
    int64_t bytes = 0;
    for (const Tensor* part : parts)
      bytes = add_sizes(bytes, multiply_sizes(joined_length(*part, between), part->rank() ? 1 : result.size()));
    make_strings(result, bytes, [&](std::string& text, int64_t at) {
      join(text, std::ssize(parts), between,
           [&](int64_t i) -> std::string_view { return parts[i]->data<std::string>()[parts[i]->rank() ? at : 0]; });
    });
  }
};
EF_OP(StringJoin);

// Joins along each axis in turn, so the first one named varies fastest.
struct ReduceJoin final : Op {
  ReduceJoin() : Op(kNoGradient) {}

  Input inputs{this, "inputs", DType::String}, reduction_indices{this, "reduction_indices", DType::Int32};
  Output output{this, "output", DType::String};
  Attr<bool> keep_dims{this, "keep_dims", false};
  Attr<std::string> separator{this, "separator", ""};

  Ints axes(const Site& site) const {
    Ints found;
    for (int64_t named : site.input(reduction_indices).ints()) {
      int64_t axis = site.axis(reduction_indices, named, site.input(inputs).rank());
      if (found.contains(axis)) site.fail(reduction_indices, "names axis {} twice", axis);
      found.push_back(axis);
    }
    return found;
  }

  void contract(Contract& c) const override {
    const Dims& dims = c[inputs];
    if (!c.value(reduction_indices) || !dims.ranked()) {
      c.set(output, Dims::unknown(c[keep_dims] ? dims.rank() : kUnknown));
      return;
    }
    Ints joined = axes(c);
    Dims shape;
    for (int64_t axis = 0; axis < dims.rank(); ++axis) {
      if (!joined.contains(axis) || c[keep_dims]) shape.push_back(joined.contains(axis) ? 1 : dims[axis]);
    }
    c.set(output, shape);
  }

  void cpu(Call& k) const override {
    const Tensor& result = k.out(output);
    if (k[inputs].size() == 0) return;
    Ints joined = axes(k), order;
    for (int64_t axis = 0; axis < k[inputs].rank(); ++axis) {
      if (!joined.contains(axis)) order.push_back(axis);
    }
    for (int64_t i = joined.size(); i-- > 0;) order.push_back(joined[i]);
    Tensor places;  // where each string is once the joined axes are last, unless they are already
    if (!std::ranges::is_sorted(order)) {
      places = Tensor::empty(DType::Int64, k[inputs].dims());
      for (int64_t i = 0; i < places.size(); ++i) places.mutable_data<int64_t>()[i] = i;
      places = loops::transposed(places, order);
    }
    const int64_t *place = places ? places.data<int64_t>() : nullptr, count = k[inputs].size() / result.size();
    auto texts = strings_of(k[inputs]);
    std::string_view between = k[separator];
    make_strings(result, joined_length(k[inputs], between), [&](std::string& text, int64_t row) {
      join(text, count, between,
           [&](int64_t i) -> std::string_view { return texts[place ? place[row * count + i] : row * count + i]; });
    });
  }
};
EF_OP(ReduceJoin);

struct UnsortedSegmentJoin final : Op {
  UnsortedSegmentJoin() : Op(kNoGradient) {}

  Attr<std::string> separator{this, "separator", ""};
  TypeAttr Tindices{this, "Tindices", kIndex}, Tnumsegments{this, "Tnumsegments", kIndex, DType::Int32};
  Input inputs{this, "inputs", DType::String}, segment_ids{this, "segment_ids", Tindices};
  Input num_segments{this, "num_segments", Tnumsegments};
  Output output{this, "output", DType::String};

  void contract(Contract& c) const override {
    auto count = c.scalar_int(num_segments);
    if (count && *count < 0) c.fail(num_segments, "is {}, but must be >= 0", *count);
    const Dims &dims = c[inputs], &ids = c[segment_ids];
    bool ranked = dims.ranked() && ids.ranked();
    if (ranked && (ids.rank() > dims.rank() || !ids.fits(dims.first(ids.rank()))))
      c.fail(segment_ids, "has shape {}, with which the inputs' shape {} must begin", ids, dims);
    c.set(output, ranked ? Dims{count.value_or(kUnknown)} + dims.from(ids.rank()) : Dims::unranked());
  }

  void cpu(Call& k) const override {
    const Tensor& result = k.out(output);
    if (k[inputs].size() == 0) return;
    Tensor ids = loops::cast(k[segment_ids], DType::Int64);
    Grouping segments(ids.data<int64_t>(), 1, ids.size(), result.dims()[0], segment_ids.name);
    int64_t width = k[inputs].size() / ids.size();
    auto texts = strings_of(k[inputs]);
    std::string_view between = k[separator];
    make_strings(result, joined_length(k[inputs], between), [&](std::string& text, int64_t at) {
      const int64_t* start = segments.starts() + at / width;
      join(text, start[1] - start[0], between, [&, column = at % width](int64_t i) -> std::string_view {
        return texts[segments.item(*start + i) * width + column];
      });
    });
  }
};
EF_OP(UnsortedSegmentJoin);

// Joins each run of consecutive tokens in a padded row, for each width in turn.
struct StringNGrams final : Op {
  StringNGrams() : Op(kNoGradient) {}

  Attr<std::string> separator{this, "separator"};
  Attr<Ints> ngram_widths{this, "ngram_widths"};
  Attr<std::string> left_pad{this, "left_pad"}, right_pad{this, "right_pad"};
  Attr<int64_t> pad_width{this, "pad_width"};  // if negative, as much as each width can use
  Attr<bool> preserve_short_sequences{this, "preserve_short_sequences"};
  TypeAttr Tsplits{this, "Tsplits", kIndex, DType::Int64};
  Input data{this, "data", DType::String}, data_splits{this, "data_splits", Tsplits};
  Output ngrams{this, "ngrams", DType::String}, ngrams_splits{this, "ngrams_splits", Tsplits};

  void contract(Contract& c) const override {
    for (int64_t width : c[ngram_widths]) {
      if (width < 1 || width > INT32_MAX) c.fail(ngram_widths, "holds {}, but must be positive int32 numbers", width);
    }
    if (c[pad_width] > INT32_MAX) c.fail(pad_width, "is {}, which does not fit in int32", c[pad_width]);
    if (c[pad_width] < 0 && c[preserve_short_sequences] && c[ngram_widths].empty())
      c.fail(pad_width, "is {}, but must be >= 0 to preserve short sequences without any widths", c[pad_width]);
    c.with_rank(data, 1);
    c.set(ngrams, {kUnknown});
    c.set(ngrams_splits, c.with_rank(data_splits, 1));
  }

  // Calls `visit(width, padding, count)` for each run of n-grams that a row of `length` tokens gives.
  template <class Visit>
  void for_each_run(const Call& k, int64_t length, const Visit& visit) const {
    bool any = false;
    for (int64_t width : k[ngram_widths]) {
      int64_t padding = k[pad_width] < 0 ? width - 1 : std::min(k[pad_width], width - 1);
      if (int64_t count = length + 2 * padding - width + 1; count > 0) any = true, visit(width, padding, count);
    }
    if (!any && length > 0 && k[preserve_short_sequences]) visit(length + 2 * k[pad_width], k[pad_width], 1);
  }

  void cpu(Call& k) const override {
    Tensor splits = checked_splits(k, data_splits, k[data].size()), starts = Tensor::zeros(DType::Int64, splits.dims());
    const int64_t *split = splits.data<int64_t>(), rows = k[data].size() ? splits.size() - 1 : 0;
    auto* start = starts.mutable_data<int64_t>();
    auto tokens = strings_of(k[data]);
    std::string_view between = k[separator], left = k[left_pad], right = k[right_pad];
    // An upper bound, which counts a byte for each part too, so that it also bounds the time.
    double bytes = 0;
    for (int64_t row = 0; row < rows; ++row) {
      double own = 0;
      for (int64_t i = split[row]; i < split[row + 1]; ++i) own += double(tokens[i].size());
      start[row + 1] = start[row];
      for_each_run(k, split[row + 1] - split[row], [&](int64_t width, int64_t padding, int64_t count) {
        start[row + 1] = add_sizes(start[row + 1], count);
        bytes += own * double(std::min(width, count)) + double(count) * double(width) * double(between.size() + 1) +
                 double(padding) * double(std::min(padding, count)) * double(left.size() + right.size());
      });
    }
    auto room = static_cast<int64_t>(std::min(bytes, 0x1p60));
    check_room(room, 1);
    Tensor result = Tensor::empty(DType::String, {start[rows]});
    parallel_for(rows, kStringCost + 4 * (room / std::max<int64_t>(rows, 1)), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        std::string* gram = result.mutable_data<std::string>() + start[row];
        int64_t length = split[row + 1] - split[row];
        for_each_run(k, length, [&](int64_t width, int64_t padding, int64_t count) {
          for (int64_t first = -padding; first < count - padding; ++first) {
            join(*gram++, width, between, [&](int64_t i) -> std::string_view {
              return first + i < 0 ? left : first + i >= length ? right : tokens[split[row] + first + i];
            });
          }
        });
      }
    });
    k.set(ngrams, std::move(result));
    k.set(ngrams_splits, narrowed_splits(starts, k[Tsplits]));
  }
};
EF_OP(StringNGrams);

}  // namespace
}  // namespace ef

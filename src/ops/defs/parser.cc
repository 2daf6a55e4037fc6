#include "ops/defs/parser.h"

#include "ops/defs/text.h"

namespace ef {
namespace {

using Family = Parser::Family;

constexpr DTypeSet kFeatureTypes = only(DType::Float32) | kInt64 | kString;

void check_dense(const Contract& c, const Family& family, int64_t i) {
  const Dims& shape = c[*family.shapes][i];
  bool padded = !family.is_list && shape.rank() > 0 && shape[0] == kUnknown;
  if (!(padded ? shape.from(1) : shape).known()) {
    c.fail(*family.shapes, "holds {}, but only the first size of a feature that is no list may be unknown", shape);
  }
  if (family.is_list) return;
  const Tensor& given = c.input(*family.defaults, i);
  if (padded && !sizes_fit(given.size(), 1)) {
    c.fail(*family.defaults, "has shape {} for a feature of shape {}, but must be one value to pad with", given.dims(),
           shape);
  }
  if (!padded && given.size() > 0) c.require(*family.defaults, shape, i);
}

void check_family(const Contract& c, const Family& family) {
  int64_t count = c.output_count(family.values());
  family.keys.require_count(c, count);
  for (const Output* output : family.outputs) {
    if (c.output_count(*output) != count) {
      c.fail(*output->length, "is for {} features, but {} is for {}", c.output_count(*output),
             family.values().length->name, count);
    }
    DTypeSet allowed = output == &family.values() ? kFeatureTypes : kIndex;
    for (int64_t i = 0; i < count; ++i) {
      if (allowed.has(c.dtype(*output, i))) continue;
      throw_dtype_error(
          format("{} holds {}, but may hold only {}", output->length->name, c.dtype(*output, i), allowed));
    }
  }
  if (family.form != FeatureForm::Dense) return;
  if (std::ssize(c[*family.shapes]) != count) {
    c.fail(*family.shapes, "has {} shapes, but there are {} features", c[*family.shapes].size(), count);
  }
  if (const Input* flags = family.optional.input; flags && flags->type.fixed == DType::Bool) c.require(*flags, {count});
  for (int64_t i = 0; i < count; ++i) check_dense(c, family, i);
}

Dims part_shape(const Contract& c, const Family& family, const Dims& batch, int64_t part, int64_t i) {
  if (family.form == FeatureForm::Ragged) return {part == 1 ? add_sizes(batch.count(), 1) : kUnknown};
  if (family.form == FeatureForm::Sparse) {
    int64_t rank = add_sizes(batch.rank(), 1 + family.is_list);
    return part == 0 ? Dims{kUnknown, rank} : Dims{part == 1 ? kUnknown : rank};
  }
  if (part == 1 || !batch.ranked()) return batch;
  return batch + Dims(family.is_list, kUnknown) + c[*family.shapes][i];
}

bool is_optional(const Site& site, const Parser::Keys& optional, std::string_view key, int64_t index) {
  if (optional.input && optional.input->type.fixed == DType::Bool)
    return site.input(*optional.input).data<bool>()[index];
  for (int64_t i = 0; i < optional.count(site); ++i) {
    if (optional.at(site, i) == key) return true;
  }
  return false;
}

WantedFeature describe(const Call& k, const Family& family, int64_t i) {
  WantedFeature wanted{family.keys.at(k, i), family.form, k.dtype(family.values(), i), family.is_list};
  if (family.form == FeatureForm::Ragged) wanted.split_dtype = k.dtype(*family.outputs[1], i);
  if (family.form != FeatureForm::Dense) return wanted;
  wanted.shape = &k[*family.shapes][i];
  if (family.is_list) {
    wanted.optional = is_optional(k, family.optional, wanted.key, i);
  } else {
    wanted.fill = &k.input(*family.defaults, i);
  }
  return wanted;
}

}  // namespace

int64_t Parser::Keys::count(const Site& site) const {
  return attr ? std::ssize(site[*attr]) : input->length ? site.count(*input) : site.input(*input).size();
}

void Parser::Keys::require_count(const Contract& c, int64_t wanted) const {
  if (!sizes_fit(count(c), wanted)) {
    invalid("{} has {} keys, but there are types for {}", attr ? attr->name : input->name, count(c), wanted);
  }
  for (int64_t i = 0; input && input->length && i < wanted; ++i) c.require(*input, {}, i);
}

std::string_view Parser::Keys::at(const Site& site, int64_t index) const {
  if (attr) return site[*attr][index];
  return input->length ? strings_of(site.input(*input, index))[0] : strings_of(site.input(*input))[index];
}

void Parser::contract(Contract& c) const {
  Dims batch = serialized_rank == kUnknown ? c[serialized] : c.with_rank(serialized, serialized_rank);
  if (batch.rank() > 1) c.fail(serialized, "has shape {}, but must be a scalar or a vector", batch);
  if (int64_t named = example_names ? c.input(*example_names).size() : 0;
      named > 0 && !sizes_fit(named, batch.count())) {
    c.fail(*example_names, "has {} names, but there are {} examples", named, batch.count());
  }
  for (const Family& family : families) check_family(c, family);
  for (const Family& family : families) {
    int64_t count = c.output_count(family.values());
    for (int64_t part = 0; part < std::ssize(family.outputs); ++part) {
      for (int64_t i = 0; i < count; ++i) c.set(*family.outputs[part], part_shape(c, family, batch, part, i));
    }
  }
}

void Parser::cpu(Call& k) const {
  SmallVector<WantedFeature, 16> wanted;
  for (const Family& family : families) {
    for (int64_t i = 0, count = family.keys.count(k); i < count; ++i) wanted.push_back(describe(k, family, i));
  }
  auto features = parse_features(k[serialized], example_names ? &k[*example_names] : nullptr, wanted);
  // The outputs are filled in order, which saves working out the position of each.
  Tensor* output = k.outputs.data();
  for (FeatureParts* first = features.data(); const Family& family : families) {
    std::span members(first, family.keys.count(k));
    for (int64_t part = 0; part < std::ssize(family.outputs); ++part) {
      for (FeatureParts& parts : members) *output++ = std::move(parts[part]);
    }
    first += members.size();
  }
}

}  // namespace ef

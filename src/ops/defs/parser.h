// What the ops that parse Examples share. They differ only in how they are told what to look for.
#pragma once

#include "ops/defs/features.h"
#include "ops/grad.h"

namespace ef {

struct Parser : Op {
  // Strings that are in a vector, in a list of scalars, or in an attribute.
  struct Keys {
    Keys() = default;
    Keys(const Input& arg) : input(&arg) {}
    Keys(const Attr<Strings>& strings) : attr(&strings) {}

    void require_count(const Contract& c, int64_t count) const;
    int64_t count(const Site& site) const;
    std::string_view at(const Site& site, int64_t index) const;

    const Input* input = nullptr;
    const Attr<Strings>* attr = nullptr;
  };

  // Features of one form. Each output has one of the `FeatureParts` of them all.
  struct Family {
    FeatureForm form;
    Keys keys;
    std::vector<const Output*> outputs;
    const Attr<Shapes>* shapes = nullptr;
    const InputList* defaults = nullptr;
    bool is_list = false;
    Keys optional;  // a bool for each dense list, or the keys of those that may be absent

    const Output& values() const { return *outputs[form == FeatureForm::Sparse]; }
  };

  Parser() : Op(kNoGradient) {}

  void contract(Contract& c) const override;
  void cpu(Call& k) const override;

  Input serialized{this, "serialized", DType::String};
  int64_t serialized_rank = kUnknown;  // or else either 0 or 1
  const Input* example_names = nullptr;
  std::vector<Family> families;  // in the order of the outputs
};

}  // namespace ef

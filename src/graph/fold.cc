#include "graph/fold.h"

#include <algorithm>

#include "ops/value.h"

namespace ef {
namespace {

constexpr int64_t kShapeSized = 2 * kMaxRank, kSmall = 1 << 16;

bool shape_like(DType dtype, const Dims& dims) {
  return (kIndex | kBool).has(dtype) && dims.known() && dims.count() <= kShapeSized;
}

// An error is left for the op to raise if it runs.
bool try_execute(const Site& site, Tensors& outputs) try {
  execute(site, outputs);
  return true;
} catch (const Error&) {
  return false;
}

bool worth_folding(const Site& site, const Specs& specs, Folding folding) {
  int64_t budget = kSmall;
  for (const Tensor* input : site.inputs) budget += input->size();
  return std::ranges::all_of(specs, [&](const Spec& spec) {
    if (folding == Folding::Shapes) return budget <= 2 * kSmall && shape_like(spec.dtype, spec.dims);
    return spec.dims.known() && !kHandle.has(spec.dtype) && (budget -= spec.dims.count()) >= 0;
  });
}

// Runs the kernel with kUnknownValue in the gaps, so that tf.shape(x)[0], packed with constants, still tells Reshape
// the sizes that are known.
void fold_partly(const Site& site, Specs& specs) {
  const AttrDef* moved = site.op.inputs[0]->type.attr;
  Tensors inputs, outputs;
  for (const Arg* arg : site.op.inputs) {
    for (int64_t i = 0; i < site.count(*arg); ++i) {
      const Tensor& input = site.input(*arg, i);
      if (input.concrete()) {
        inputs.push_back(input);
      } else if (moved && arg->type.attr == moved && kIndex.has(input.dtype()) &&
                 shape_like(input.dtype(), input.dims())) {
        inputs.push_back(input.contents()
                             ? input.contents()
                             : Tensor::of_ints(input.dtype(), input.dims(), Ints(input.size(), kUnknownValue)));
      } else {
        return;
      }
    }
  }
  if (!try_execute(Site(site.op, site.attrs, pointers_to(inputs)), outputs)) return;
  for (int64_t i = 0; i < specs.size(); ++i) {
    (outputs[i].ints().contains(kUnknownValue) ? specs[i].contents : specs[i].value) = outputs[i];
  }
}

}  // namespace

void fold(const Site& site, Specs& specs, Folding folding) {
  if (specs.empty() || specs[0].value || site.op.has(kNeverFolded)) return;
  if (std::ranges::all_of(site.inputs, &Tensor::concrete)) {
    Tensors outputs;
    if (!worth_folding(site, specs, folding) || !try_execute(site, outputs)) return;
    for (int64_t i = 0; i < specs.size(); ++i) specs[i].value = outputs[i];
  } else if (site.op.has(kRearranges) && std::ranges::all_of(specs, [](const Spec& spec) {
               return kIndex.has(spec.dtype) && shape_like(spec.dtype, spec.dims);
             })) {
    fold_partly(site, specs);
  }
}

}  // namespace ef

#include "loops/target.h"

#include <hwy/targets.h>

#include <cstdlib>
#include <string_view>

#include "core/error.h"

namespace ef::loops {
namespace {

// Highway gives better targets lower bits.
int64_t allowed_targets() {
  int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  const char* setting = std::getenv("EVENFLOW_SIMD");
  std::string_view cap = setting ? setting : "";
  if (cap.empty()) return targets;
  if (cap == "baseline") return HWY_STATIC_TARGET;
  if (cap == "avx2") return targets & ~(HWY_AVX2 - 1);
  invalid("EVENFLOW_SIMD is '{}', but must be 'avx2', 'baseline' or empty", cap);
}

int64_t chosen_target() {
  static const int64_t target = [] {
    int64_t allowed = allowed_targets();
    hwy::GetChosenTarget().Update(allowed);
    return allowed & -allowed;
  }();
  return target;
}

}  // namespace

void choose_target() { chosen_target(); }

}  // namespace ef::loops

// Operations on the bits of numbers.
#include "ops/defs/elementwise.h"

namespace ef {
namespace {

EF_OP_AS(BitwiseAnd, Binary(Formula::BitwiseAnd, kInteger, nullptr, nullptr));
EF_OP_AS(BitwiseOr, Binary(Formula::BitwiseOr, kInteger, nullptr, nullptr));
EF_OP_AS(BitwiseXor, Binary(Formula::BitwiseXor, kInteger, nullptr, nullptr));
EF_OP_AS(LeftShift, Binary(Formula::LeftShift, kInteger, nullptr, nullptr));
EF_OP_AS(RightShift, Binary(Formula::RightShift, kInteger, nullptr, nullptr));
EF_OP_AS(Invert, Unary(Formula::Invert, kInteger, nullptr));
EF_OP_AS(NextAfter, Binary(
                        Formula::NextAfter, kFloat - kHalves, EF_DZ { return dz; }, EF_DZ { return zeros_like(dz); },
                        {"x1", "x2", "output"}));

struct PopulationCount final : Mapped {
  PopulationCount() : Mapped(Formula::PopulationCount) {}

  TypeAttr T{this, "T", kInteger};
  Input x{this, "x", T};
  Output y{this, "y", DType::UInt8};

  void contract(Contract& c) const override { c.set(y, c[x]); }
};
EF_OP(PopulationCount);

}  // namespace
}  // namespace ef

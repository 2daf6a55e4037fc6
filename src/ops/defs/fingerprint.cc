// A stable hash of each slice of a tensor.
#include <farmhash.h>

#include "core/thread_pool.h"
#include "ops/grad.h"

namespace ef {
namespace {

// The hashes of `count` byte strings, which `text` gives by position.
template <class Text>
Tensor hashes(int64_t count, int64_t cost_each, const Text& text) {
  Tensor result = Tensor::empty(DType::UInt64, {count});
  parallel_for(count, cost_each, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      std::string_view bytes = text(i);
      result.mutable_data<uint64_t>()[i] = NAMESPACE_FOR_HASH_FUNCTIONS::Fingerprint64(bytes);
    }
  });
  return result;
}

// A slice of several strings hashes as the list of their hashes.
struct Fingerprint final : Op {
  Fingerprint() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kPlain | kString};
  Input data{this, "data", T}, method{this, "method", DType::String};
  Output fingerprint{this, "fingerprint", DType::UInt8};

  void contract(Contract& c) const override {
    c.require_rank_at_least(data, c[data], 1);
    c.require_scalar(method);
    if (const Tensor* name = c.value(method); name && *name->data<std::string>() != "farmhash64") {
      c.fail(method, "is '{}', but must be 'farmhash64'", *name->data<std::string>());
    }
    c.set(fingerprint, {c[data].ranked() ? c[data][0] : kUnknown, sizeof(uint64_t)});
  }
  void cpu(Call& k) const override {
    const Tensor& x = k[data];
    const bool strings = x.dtype() == DType::String;
    Tensor result = strings ? hashes(x.size(), 64, [&](int64_t i) -> auto& { return x.data<std::string>()[i]; }) : x;
    if (!strings || x.rank() > 1) {
      const int64_t rows = x.dims()[0], bytes = rows == 0 ? 0 : result.bytes() / rows;
      result =
          hashes(rows, bytes / 2 + 32, [&](int64_t i) { return std::string_view(result.data() + i * bytes, bytes); });
    }
    k.set(fingerprint, result.view_as(DType::UInt8, k.dims(fingerprint)));
  }
};
EF_OP(Fingerprint);

}  // namespace
}  // namespace ef

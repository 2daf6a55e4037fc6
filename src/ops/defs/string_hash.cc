// Hashing strings into buckets. Models depend on the exact functions.
#include <farmhash.h>

#include "loops/hash.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

struct HashBucket : StringMap<int64_t> {
  using StringMap::StringMap;

  Count num_buckets{this, "num_buckets", 1};

  template <class Hash>
  void bucket(Call& k, const Hash& hash) const {
    map(k, [&, count = uint64_t(k[num_buckets])](std::string_view text) { return int64_t(hash(text) % count); });
  }
};

struct StringToHashBucketFast final : HashBucket {
  void cpu(Call& k) const override {
    bucket(k, [](std::string_view text) { return NAMESPACE_FOR_HASH_FUNCTIONS::Fingerprint64(text); });
  }
};
EF_OP(StringToHashBucketFast);

struct StringToHashBucket final : HashBucket {
  StringToHashBucket() : HashBucket("string_tensor") {}

  void cpu(Call& k) const override { bucket(k, loops::murmur_hash); }
};
EF_OP(StringToHashBucket);

struct StringToHashBucketStrong final : HashBucket {
  Attr<Ints> key{this, "key"};

  void contract(Contract& c) const override {
    if (c[key].size() != 2) c.fail(key, "has {} numbers, but must have 2", c[key].size());
    HashBucket::contract(c);
  }
  void cpu(Call& k) const override {
    bucket(k, [&words = k[key]](std::string_view text) { return loops::sip_hash(text, words[0], words[1]); });
  }
};
EF_OP(StringToHashBucketStrong);

}  // namespace
}  // namespace ef

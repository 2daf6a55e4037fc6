// Saving and restoring tensors by name.
#include "io/checkpoint.h"

#include <unistd.h>

#include "ops/site.h"

namespace ef {
namespace {

const std::string& text_of(const Tensor& scalar) { return *scalar.data<std::string>(); }

struct CheckpointOp : Op {
  CheckpointOp(unsigned traits, Access access)
      : Op(traits | kNeverFolded | kNoGradient), prefix{this, "prefix", access} {}

  Path prefix;
  Input tensor_names{this, "tensor_names", DType::String}, shape_and_slices{this, "shape_and_slices", DType::String};
  Attr<DTypes> dtypes{this, "dtypes"};

  void check_names(Contract& c, int64_t count) const {
    if (count == 0) c.fail(dtypes, "must list at least one tensor");
    if (c[prefix].known() && c[prefix].count() != 1) c.fail(prefix, "has shape {}, but must be one string", c[prefix]);
    c.require(tensor_names, {count});
    c.require(shape_and_slices, {count});
  }

  std::vector<io::TensorName> names(const Call& k) const {
    std::vector<io::TensorName> names(k[tensor_names].size());
    for (size_t i = 0; i < names.size(); ++i) {
      names[i] = {k[tensor_names].data<std::string>()[i], io::Slice::parse(k[shape_and_slices].data<std::string>()[i])};
    }
    return names;
  }
};

struct SaveV2 final : CheckpointOp {
  SaveV2() : CheckpointOp(kOrdered, Access::Write) {}

  InputList tensors{this, "tensors", dtypes};

  void contract(Contract& c) const override { check_names(c, c.count(tensors)); }
  void cpu(Call& k) const override { io::write_checkpoint(text_of(k[prefix]), names(k), k.list(tensors)); }
};
EF_OP(SaveV2);

struct RestoreV2 final : CheckpointOp {
  RestoreV2() : CheckpointOp(0, Access::Read) {}

  OutputList tensors{this, "tensors", dtypes};

  void contract(Contract& c) const override {
    check_names(c, std::ssize(c[dtypes]));
    for (size_t i = 0; i < c[dtypes].size(); ++i) c.set(tensors, Dims::unranked());
  }
  void cpu(Call& k) const override {
    std::vector<io::TensorName> wanted = names(k);
    Tensors values = io::CheckpointReader(text_of(k[prefix])).read_all(wanted);
    for (int64_t i = 0; i < values.size(); ++i) {
      if (values[i].dtype() != k[dtypes][i]) {
        invalid("{} is {} in the checkpoint {}, not {}", wanted[i].key, values[i].dtype(), text_of(k[prefix]),
                k[dtypes][i]);
      }
      k.set(tensors, std::move(values[i]), i);
    }
  }
};
EF_OP(RestoreV2);

struct MergeV2Checkpoints final : Op {
  MergeV2Checkpoints() : Op(kOrdered | kNeverFolded | kNoGradient) {}

  Path checkpoint_prefixes{this, "checkpoint_prefixes", Access::Write};
  Path destination_prefix{this, "destination_prefix", Access::Write};
  Attr<bool> delete_old_dirs{this, "delete_old_dirs", true}, allow_missing_files{this, "allow_missing_files", false};

  void contract(Contract& c) const override {
    c.with_rank(checkpoint_prefixes, 1);
    c.require_scalar(destination_prefix);
  }
  void cpu(Call& k) const override {
    Strings sources;
    for (const std::string& source :
         std::span(k[checkpoint_prefixes].data<std::string>(), k[checkpoint_prefixes].size())) {
      bool missing = access((io::local_path(source) + ".index").c_str(), F_OK) != 0;
      if (!missing || !k[allow_missing_files]) sources.push_back(source);
    }
    if (sources.empty()) k.fail(checkpoint_prefixes, "must name at least one checkpoint that exists");
    io::merge_checkpoints(sources, text_of(k[destination_prefix]));
    if (!k[delete_old_dirs]) return;
    for (const std::string& source : sources) rmdir(io::folder_of(io::local_path(source)).c_str());  // only if empty
  }
};
EF_OP(MergeV2Checkpoints);

struct ShardedFilename final : Op {
  Input basename{this, "basename", DType::String}, shard{this, "shard", DType::Int32};
  Input num_shards{this, "num_shards", DType::Int32};
  Output filename{this, "filename", DType::String};

  void contract(Contract& c) const override {
    for (const Input* input : {&basename, &shard, &num_shards}) c.require_scalar(*input);
    c.set(filename, {});
  }
  void cpu(Call& k) const override {
    k.set(filename, Tensor::scalar(format("{}-{:05}-of-{:05}", text_of(k[basename]), k[shard].int_at(0),
                                          k[num_shards].int_at(0))));
  }
};
EF_OP(ShardedFilename);

}  // namespace
}  // namespace ef

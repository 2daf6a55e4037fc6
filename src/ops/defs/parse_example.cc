// The signatures of the ops that parse Examples and SequenceExamples, in all their versions.
#include "ops/defs/parser.h"

namespace ef {
namespace {

using enum FeatureForm;

struct OptionalCount : Count {
  OptionalCount(Op* op, std::string_view name) : Count(op, name, 0) { op->defaults[slot] = int64_t{0}; }
};

// The outputs that every version of ParseExample starts with.
struct ExampleParser : Parser {
  ExampleParser(std::string_view count_name) : sparse_count(this, count_name, 0) {}

  void add_families(Keys sparse_keys, Keys dense_keys, const InputList& defaults) {
    families.push_back({Sparse, sparse_keys, {&sparse_indices, &sparse_values, &sparse_shapes}});
    families.push_back({Dense, dense_keys, {&dense_values}, &dense_shapes, &defaults});
  }

  Count sparse_count;
  Attr<DTypes> sparse_types{this, "sparse_types"}, Tdense{this, "Tdense"};
  Attr<Shapes> dense_shapes{this, "dense_shapes"};
  OutputList sparse_indices{this, "sparse_indices", DType::Int64, sparse_count};
  OutputList sparse_values{this, "sparse_values", sparse_types};
  OutputList sparse_shapes{this, "sparse_shapes", DType::Int64, sparse_count};
  OutputList dense_values{this, "dense_values", Tdense};
};

struct ParseExample final : ExampleParser {
  ParseExample() : ExampleParser("Nsparse") {
    serialized_rank = 1;
    example_names = &names;
    add_families(sparse_keys, dense_keys, dense_defaults);
  }

  Count Ndense{this, "Ndense", 0};
  Input names{this, "names", DType::String};
  InputList sparse_keys{this, "sparse_keys", DType::String, sparse_count};
  InputList dense_keys{this, "dense_keys", DType::String, Ndense}, dense_defaults{this, "dense_defaults", Tdense};
};
EF_OP(ParseExample);

struct ParseSingleExample final : ExampleParser {
  ParseSingleExample() : ExampleParser("num_sparse") {
    serialized_rank = 0;
    add_families(sparse_keys, dense_keys, dense_defaults);
  }

  InputList dense_defaults{this, "dense_defaults", Tdense};
  Attr<Strings> sparse_keys{this, "sparse_keys"}, dense_keys{this, "dense_keys"};
};
EF_OP(ParseSingleExample);

struct ParseExampleV2 final : ExampleParser {
  ParseExampleV2() : ExampleParser("num_sparse") {
    example_names = &names;
    add_families(sparse_keys, dense_keys, dense_defaults);
    families.push_back({Ragged, ragged_keys, {&ragged_values, &ragged_row_splits}});
  }

  Input names{this, "names", DType::String}, sparse_keys{this, "sparse_keys", DType::String};
  Input dense_keys{this, "dense_keys", DType::String}, ragged_keys{this, "ragged_keys", DType::String};
  InputList dense_defaults{this, "dense_defaults", Tdense};
  Attr<DTypes> ragged_value_types{this, "ragged_value_types"}, ragged_split_types{this, "ragged_split_types"};
  OutputList ragged_values{this, "ragged_values", ragged_value_types};
  OutputList ragged_row_splits{this, "ragged_row_splits", ragged_split_types};
};
EF_OP(ParseExampleV2);

// The attributes that every version of ParseSequenceExample has, and the outputs that it starts with.
struct SequenceParser : Parser {
  void add_context(Keys sparse_keys, Keys dense_keys, const InputList& defaults) {
    families.push_back({Sparse, sparse_keys, {&sparse_indices, &sparse_values, &sparse_shapes}});
    families.push_back({Dense, dense_keys, {&dense_values}, &dense_shapes, &defaults});
  }

  OptionalCount sparse_count{this, "Ncontext_sparse"};
  OptionalCount list_sparse_count{this, "Nfeature_list_sparse"}, list_dense_count{this, "Nfeature_list_dense"};
  Attr<DTypes> sparse_types{this, "context_sparse_types", {}}, dense_types{this, "Tcontext_dense", {}};
  Attr<DTypes> list_dense_types{this, "feature_list_dense_types", {}};
  Attr<DTypes> list_sparse_types{this, "feature_list_sparse_types", {}};
  Attr<Shapes> dense_shapes{this, "context_dense_shapes", {}}, list_shapes{this, "feature_list_dense_shapes", {}};
  OutputList sparse_indices{this, "context_sparse_indices", DType::Int64, sparse_count};
  OutputList sparse_values{this, "context_sparse_values", sparse_types};
  OutputList sparse_shapes{this, "context_sparse_shapes", DType::Int64, sparse_count};
  OutputList dense_values{this, "context_dense_values", dense_types};
};

// The outputs for sparse and dense lists, which follow those for the context.
struct ListOutputs {
  explicit ListOutputs(SequenceParser* op) : op(op) {}

  void add_families(Parser::Keys sparse_keys, Parser::Keys dense_keys, Parser::Keys optional, const Output* lengths) {
    op->families.push_back(
        {.form = Sparse, .keys = sparse_keys, .outputs = {&indices, &values, &shapes}, .is_list = true});
    op->families.push_back({Dense, dense_keys, {&dense}, &op->list_shapes, nullptr, true, optional});
    if (lengths) op->families.back().outputs.push_back(lengths);
  }

  SequenceParser* op;
  OutputList indices{op, "feature_list_sparse_indices", DType::Int64, op->list_sparse_count};
  OutputList values{op, "feature_list_sparse_values", op->list_sparse_types};
  OutputList shapes{op, "feature_list_sparse_shapes", DType::Int64, op->list_sparse_count};
  OutputList dense{op, "feature_list_dense_values", op->list_dense_types};
};

struct ParseSingleSequenceExample final : SequenceParser {
  ParseSingleSequenceExample() {
    serialized_rank = 0;
    example_names = &debug_name;
    add_context(sparse_keys, dense_keys, defaults);
    lists.add_families(list_sparse_keys, list_dense_keys, optional, nullptr);
  }

  OptionalCount dense_count{this, "Ncontext_dense"};
  Input optional{this, "feature_list_dense_missing_assumed_empty", DType::String};
  InputList sparse_keys{this, "context_sparse_keys", DType::String, sparse_count};
  InputList dense_keys{this, "context_dense_keys", DType::String, dense_count};
  InputList list_sparse_keys{this, "feature_list_sparse_keys", DType::String, list_sparse_count};
  InputList list_dense_keys{this, "feature_list_dense_keys", DType::String, list_dense_count};
  InputList defaults{this, "context_dense_defaults", dense_types};
  Input debug_name{this, "debug_name", DType::String};
  ListOutputs lists{this};
};
EF_OP(ParseSingleSequenceExample);

struct ParseSequenceExample final : SequenceParser {
  ParseSequenceExample() {
    serialized_rank = 1;
    example_names = &debug_name;
    add_context(sparse_keys, dense_keys, defaults);
    lists.add_families(list_sparse_keys, list_dense_keys, optional, &lengths);
  }

  Input debug_name{this, "debug_name", DType::String};
  InputList defaults{this, "context_dense_defaults", dense_types};
  Attr<Strings> optional{this, "feature_list_dense_missing_assumed_empty"};
  Attr<Strings> sparse_keys{this, "context_sparse_keys"}, dense_keys{this, "context_dense_keys"};
  Attr<Strings> list_sparse_keys{this, "feature_list_sparse_keys"}, list_dense_keys{this, "feature_list_dense_keys"};
  OptionalCount dense_count{this, "Ncontext_dense"};
  ListOutputs lists{this};
  OutputList lengths{this, "feature_list_dense_lengths", DType::Int64, list_dense_count};
};
EF_OP(ParseSequenceExample);

struct ParseSequenceExampleV2 final : SequenceParser {
  ParseSequenceExampleV2() {
    example_names = &debug_name;
    add_context(sparse_keys, dense_keys, defaults);
    families.push_back({Ragged, ragged_keys, {&ragged_values, &ragged_splits}});
    lists.add_families(list_sparse_keys, list_dense_keys, optional, &lengths);
    families.push_back(
        {.form = Ragged, .keys = list_ragged_keys, .outputs = {&list_values, &outer, &inner}, .is_list = true});
  }

  Input debug_name{this, "debug_name", DType::String}, sparse_keys{this, "context_sparse_keys", DType::String};
  Input dense_keys{this, "context_dense_keys", DType::String}, ragged_keys{this, "context_ragged_keys", DType::String};
  Input list_sparse_keys{this, "feature_list_sparse_keys", DType::String};
  Input list_dense_keys{this, "feature_list_dense_keys", DType::String};
  Input list_ragged_keys{this, "feature_list_ragged_keys", DType::String};
  Input optional{this, "feature_list_dense_missing_assumed_empty", DType::Bool};
  InputList defaults{this, "context_dense_defaults", dense_types};
  Attr<DTypes> value_types{this, "context_ragged_value_types", {}}, split_types{this, "context_ragged_split_types", {}};
  Attr<DTypes> list_value_types{this, "feature_list_ragged_value_types", {}};
  Attr<DTypes> list_split_types{this, "feature_list_ragged_split_types", {}};
  OutputList ragged_values{this, "context_ragged_values", value_types};
  OutputList ragged_splits{this, "context_ragged_row_splits", split_types};
  ListOutputs lists{this};
  OutputList lengths{this, "feature_list_dense_lengths", DType::Int64, list_dense_count};
  OutputList list_values{this, "feature_list_ragged_values", list_value_types};
  OutputList outer{this, "feature_list_ragged_outer_splits", list_split_types};
  OutputList inner{this, "feature_list_ragged_inner_splits", list_split_types};
};
EF_OP(ParseSequenceExampleV2);

}  // namespace
}  // namespace ef

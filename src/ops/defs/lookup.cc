// Making lookup tables, and reading and changing their entries.
#include "ops/defs/table.h"

namespace ef {
namespace {

enum class TableKind { Static, OfScalars, OfVectors, Dense };

// Where a node keeps the table that its first run made.
struct KeptTable final : Object {
  Mutex mutex;
  Tensor handle;
};

// Eager calls and the anonymous ops make a new table each time. Whoever imports a graph resolves the shared names.
struct MakeTable final : Op {
  struct Named {
    explicit Named(Op* op)
        : container(op, "container", ""),
          shared_name(op, "shared_name", ""),
          use_node_name_sharing(op, "use_node_name_sharing", false),
          kept(op, "_table", Tensor()) {}

    Attr<std::string> container, shared_name;
    Attr<bool> use_node_name_sharing;
    Attr<Tensor> kept;
  };
  struct Dense {
    Dense(Op* op, TypeAttr& key_dtype)
        : empty_key(op, "empty_key", key_dtype),
          deleted_key(op, "deleted_key", key_dtype),
          initial_num_buckets(op, "initial_num_buckets", 131072),
          max_load_factor(op, "max_load_factor", 0.8f) {}

    Input empty_key, deleted_key;
    Attr<int64_t> initial_num_buckets;
    Attr<float> max_load_factor;
  };

  MakeTable(TableKind kind, bool anonymous)
      : Op(kNeverFolded | kNoGradient), kind(kind), named(anonymous ? std::nullopt : std::make_optional<Named>(this)) {
    if (kind >= TableKind::OfVectors) value_shape.emplace(this, "value_shape", Dims());
    if (kind == TableKind::Dense) dense.emplace(this, key_dtype);
  }

  TableKind kind;
  std::optional<Named> named;
  TypeAttr key_dtype{this, "key_dtype", kTableKeys}, value_dtype{this, "value_dtype", kTableValues};
  std::optional<Attr<Dims>> value_shape;
  std::optional<Dense> dense;
  Output table_handle{this, "table_handle", DType::Resource};

  void instantiate(Attrs& values) const override {
    if (named && !values[named->kept.slot].as<Tensor>())
      values[named->kept.slot] = Tensor::handle(DType::Resource, make<KeptTable>(), {});
  }

  Dims dense_key_shape(Contract& c) const {
    Dims key = c.require(dense->deleted_key, c[dense->empty_key]);
    if (key.rank() > 1 || key.count() == 0)
      c.fail(dense->empty_key, "has shape {}, but must be a scalar or a vector that is not empty", key);
    if (int64_t count = c[dense->initial_num_buckets]; count < 4 || !std::has_single_bit<uint64_t>(count))
      c.fail(dense->initial_num_buckets, "is {}, but must be at least 4 and a power of 2", count);
    if (float load = c[dense->max_load_factor]; !(load > 0 && load < 1))
      c.fail(dense->max_load_factor, "is {}, but must be between 0 and 1", load);
    return key;
  }

  void contract(Contract& c) const override {
    EntryShapes shapes{dense ? dense_key_shape(c) : Dims(), value_shape ? c[*value_shape] : Dims()};
    if (value_shape && (!shapes.value.known() || shapes.value.rank() > 1 || (!dense && shapes.value.rank() == 0)))
      c.fail(*value_shape, "is {}, but must be the shape of a {}vector", shapes.value, dense ? "scalar or a " : "");
    c.set(table_handle, {}).contents = shapes.as_contents();
  }

  Tensor new_table(const Call& k) const {
    std::optional<Buckets> buckets;
    EntryShapes shapes{dense ? k[dense->empty_key].dims() : Dims(), value_shape ? k[*value_shape] : Dims()};
    if (dense) {
      buckets = {k[dense->empty_key].owned(), k[dense->deleted_key].owned(), k[dense->initial_num_buckets],
                 k[dense->max_load_factor]};
      if (loops::same_row(buckets->empty_key, 0, buckets->deleted_key, 0, shapes.key.count()))
        invalid("empty_key and deleted_key cannot be equal");
    }
    auto table = make<Table>(k[key_dtype], k[value_dtype], shapes, kind == TableKind::Static, std::move(buckets));
    return Tensor::handle(DType::Resource, std::move(table), shapes.as_contents());
  }

  void cpu(Call& k) const override {
    KeptTable* kept = named && k[named->kept] ? k[named->kept].object<KeptTable>() : nullptr;
    if (!kept) return k.set(table_handle, new_table(k));
    Lock lock(kept->mutex);
    if (!kept->handle) kept->handle = new_table(k);
    k.set(table_handle, kept->handle);
  }
};
EF_OP_AS(HashTableV2, MakeTable(TableKind::Static, false));
EF_OP_AS(MutableHashTableV2, MakeTable(TableKind::OfScalars, false));
EF_OP_AS(MutableHashTableOfTensorsV2, MakeTable(TableKind::OfVectors, false));
EF_OP_AS(MutableDenseHashTableV2, MakeTable(TableKind::Dense, false));
EF_OP_AS(AnonymousHashTable, MakeTable(TableKind::Static, true));
EF_OP_AS(AnonymousMutableHashTable, MakeTable(TableKind::OfScalars, true));
EF_OP_AS(AnonymousMutableHashTableOfTensors, MakeTable(TableKind::OfVectors, true));
EF_OP_AS(AnonymousMutableDenseHashTable, MakeTable(TableKind::Dense, true));

struct LookupTableFindV2 final : TableOp {
  LookupTableFindV2() : TableOp(Access::Read) {}

  TypeAttr Tin{this, "Tin", kTableKeys}, Tout{this, "Tout", kTableValues};
  Input keys{this, "keys", Tin}, default_value{this, "default_value", Tout};
  Output values{this, "values", Tout};

  void contract(Contract& c) const override {
    TableOp::contract(c);
    c.set(values, EntryShapes::of(c.input(table_handle)).values_for(c[keys]));
  }
  void cpu(Call& k) const override { k.set(values, table(k).find(k[keys], k[default_value])); }
};
EF_OP(LookupTableFindV2);

struct PutEntries final : TableOp {
  using Put = void (Table::*)(const Tensor&, const Tensor&);
  explicit PutEntries(Put put) : TableOp(Access::Write), put(put) {}

  Put put;
  TypeAttr Tin{this, "Tin", kTableKeys}, Tout{this, "Tout", kTableValues};
  Input keys{this, "keys", Tin}, values{this, "values", Tout};

  void cpu(Call& k) const override { (table(k).*put)(k[keys], k[values]); }
};
EF_OP_AS(LookupTableInsertV2, PutEntries(&Table::insert));
EF_OP_AS(LookupTableImportV2, PutEntries(&Table::assign));

struct LookupTableRemoveV2 final : TableOp {
  LookupTableRemoveV2() : TableOp(Access::Write) {}

  TypeAttr Tin{this, "Tin", kTableKeys};
  Input keys{this, "keys", Tin};

  void cpu(Call& k) const override { table(k).remove(k[keys]); }
};
EF_OP(LookupTableRemoveV2);

struct LookupTableSizeV2 final : TableOp {
  LookupTableSizeV2() : TableOp(Access::Read) {}

  Output size{this, "size", DType::Int64};

  void contract(Contract& c) const override {
    TableOp::contract(c);
    c.set(size, {});
  }
  void cpu(Call& k) const override { k.set(size, Tensor::scalar(table(k).size())); }
};
EF_OP(LookupTableSizeV2);

struct LookupTableExportV2 final : TableOp {
  LookupTableExportV2() : TableOp(Access::Read) {}

  TypeAttr Tkeys{this, "Tkeys", kTableKeys}, Tvalues{this, "Tvalues", kTableValues};
  Output keys{this, "keys", Tkeys}, values{this, "values", Tvalues};

  void contract(Contract& c) const override {
    TableOp::contract(c);
    c.set(keys, Dims::unranked());
    c.set(values, Dims::unranked());
  }
  void cpu(Call& k) const override {
    auto [all_keys, all_values] = table(k).exported();
    k.set(keys, std::move(all_keys));
    k.set(values, std::move(all_values));
  }
};
EF_OP(LookupTableExportV2);

struct InitializeTableV2 final : TableOp {
  InitializeTableV2() : TableOp(Access::Write) {}

  TypeAttr Tkey{this, "Tkey", kTableKeys}, Tval{this, "Tval", kTableValues};
  Input keys{this, "keys", Tkey}, values{this, "values", Tval};

  void contract(Contract& c) const override {
    TableOp::contract(c);
    c.require(values, c.with_rank(keys, 1));
  }
  void cpu(Call& k) const override { static_table(k).assign(k[keys], k[values]); }
};
EF_OP(InitializeTableV2);

}  // namespace
}  // namespace ef

// The callable for each op in the registry. Its parameters are those of tf.raw_ops: the inputs, the attributes that
// have no default, those that have one, and `name`.

#include <algorithm>

#include "attrs.h"
#include "convert.h"
#include "graph/graph.h"
#include "keywords.h"
#include "ops/defs/elementwise.h"

namespace ef::python {
namespace {

// TensorFlow's Python API renames a few arguments.
std::string_view python_name(const Op& op, std::string_view name) {
  if (op.name == "ReduceJoin" || op.name == "SparseSplit") return name;
  if (name == "reduction_indices" || name == "split_dim" || name == "squeeze_dims") return "axis";
  if (op.name == "ExpandDims" && name == "dim") return "axis";
  if (op.name == "Select" && name != "condition") return name == "t" ? "x" : "y";
  return op.name == "Where" && name == "input" ? "condition" : name;
}

class Parameters : public Keywords {
 public:
  explicit Parameters(const Op& op) : Keywords(op.name), op(op) {
    for (const Arg* input : op.inputs) add_name(input->name);
    for (bool defaulted : {false, true}) {
      if (defaulted) required = std::ssize(names);
      for (const AttrDef* attr : op.attrs) {
        if (attr->source >= 0 || attr->name.starts_with('_')) continue;
        if ((op.defaults[attr->slot].kind() != AttrKind::Unset) != defaulted) continue;
        attrs.push_back(attr);
        add_name(attr->name);
      }
    }
    add_name("name");
  }

  const Op& op;
  std::vector<const AttrDef*> attrs;
  PyObject* result_type = nullptr;  // the named tuple for several outputs, once it is needed

 private:
  void add_name(std::string_view name) { add(python_name(op, name)); }
};

// Converts the inputs. Those that are not tensors take their dtype from the ones that are.
class Arguments {
 public:
  Arguments(const Op& op, const Given& given) : op_(op) {
    for (const Arg* input : op.inputs)
      input->length ? add_list(*input, given[input->slot]) : add(*input, given[input->slot]);
    converted_.reserve(pending_.size());  // the pointers to them must stay valid
    for (const Pending& item : pending_) {
      pointers[item.position] = &converted_.emplace_back(to_value(item.object, hint_for(*item.input)));
    }
  }

  void state_lengths(Attrs& attrs) const {
    for (const Arg* input : op_.inputs) {
      if (!input->length) continue;
      DTypes dtypes;
      for (int64_t i = 0; i < pointers.size(); ++i) {
        if (owners_[i] == input) dtypes.push_back(pointers[i]->dtype());
      }
      attrs[input->length->slot] =
          input->length->kind == AttrKind::Int ? AttrValue(int64_t{std::ssize(dtypes)}) : dtypes;
    }
  }

  SmallVector<const Value*, 8> pointers;

 private:
  struct Pending {
    const Arg* input;
    PyObject* object;
    int64_t position;
  };

  void add(const Arg& input, PyObject* object) {
    owners_.push_back(&input);
    if (is_tensor(object)) return pointers.push_back(&use(object));
    if (input.type.fixed == DType::Resource && is_variable(object)) return pointers.push_back(&handle_of(object));
    // Variables are read first, since they have dtypes of their own.
    int64_t place = is_variable(object) ? variables_++ : pending_.size();
    pending_.insert(place, {&input, object, pointers.size()});
    pointers.push_back(nullptr);
  }

  void add_list(const Arg& input, PyObject* list) {
    if (!PyList_Check(list) && !PyTuple_Check(list)) {
      raise(PyExc_TypeError, "{}: expected a list for argument '{}', not {}", op_.name, input.name, brief(list));
    }
    nb::handle items = lists_.emplace_back(checked(PySequence_Tuple(list)));  // another thread may change the list
    int64_t size = PyTuple_GET_SIZE(items.ptr());
    if (const Arg* first = op_.inputs[input.length->source];
        first != &input && size != std::ranges::count(owners_, first)) {
      invalid("{}: the lists {} and {} must have one length", op_.name, first->name, input.name);
    }
    for (int64_t i = 0; i < size; ++i) add(input, PyTuple_GET_ITEM(items.ptr(), i));
  }

  Hint hint_for(const Arg& input) const {
    const AttrDef* attr = input.type.attr;
    if (!attr) return {input.type.fixed};
    if (attr->kind != AttrKind::Type) return {};
    for (int64_t i = 0; i < pointers.size(); ++i) {
      if (pointers[i] && owners_[i]->type.attr == attr) return {pointers[i]->dtype()};
    }
    for (const Variable* variable : op_.variables) {
      const Value* handle = variable->lists_before == 0 ? pointers[variable->slot] : nullptr;
      if (variable->holds.attr == attr && handle && handle->tensor.contents())
        return {handle->tensor.contents().dtype(), Hint::Weak};
    }
    const AttrValue& fallback = op_.defaults[attr->slot];
    if (fallback.kind() == AttrKind::Type) return {fallback.as<DType>(), Hint::Weak};
    return {(attr->allowed - kInteger).bits == 0 && attr->allowed.has(DType::Int32) ? DType::Int32 : DType::Invalid,
            Hint::Weak};
  }

  const Op& op_;
  SmallVector<const Arg*, 8> owners_;
  SmallVector<Pending, 4> pending_;
  int64_t variables_ = 0;
  SmallVector<Value, 4> converted_;
  SmallVector<nb::object, 2> lists_;
};

nb::object pack_results(Parameters& parameters, const Attrs& attrs, Args args, Values& results) {
  const Op& op = parameters.op;
  if (op.outputs.empty()) {
    Graph* graph = Graph::current();
    return graph ? imported<"evenflow._graph", "last_operation">()() : nb::none();
  }
  if (op.outputs.size() == 1) return op.outputs[0]->length ? wrap_all(std::move(results)) : wrap(std::move(results[0]));
  auto inputs = tensors_of(args);
  Site site(op, attrs, inputs);
  nb::list fields, names;
  for (Value* next = results.data(); const Arg* output : op.outputs) {
    int64_t length = site.output_count(*output);
    fields.append(output->length ? wrap_all(Values(std::span(next, length))) : wrap(std::move(*next)));
    next += length;
    if (!parameters.result_type) names.append(nb::str(output->name.data(), output->name.size()));
  }
  if (!parameters.result_type) {
    nb::str name(op.name.data(), op.name.size());
    parameters.result_type =
        imported<"collections", "namedtuple">()(name, names, nb::arg("rename") = true).release().ptr();
  }
  return checked(PyObject_CallObject(parameters.result_type, nb::tuple(fields).ptr()));
}

struct RawOp {
  PyObject base;
  vectorcallfunc call;
  const Op* op;
  Parameters* made;

  Parameters& parameters() { return *(made ? made : made = new Parameters(*op)); }
};

bool is_default(const AttrValue& fallback, PyObject* given) {
  if (fallback.kind() == AttrKind::Unset) return false;
  return given == Py_None || (fallback.kind() == AttrKind::Bool && given == (fallback.as<bool>() ? Py_True : Py_False));
}

PyObject* call(PyObject* self, PyObject* const* args, size_t count, PyObject* keywords) {
  return guarded([&] {
    Parameters& parameters = reinterpret_cast<RawOp*>(self)->parameters();
    const Op& op = parameters.op;
    Given given = parameters.bind(args, PyVectorcall_NARGS(count), keywords);
    std::optional<Attrs> attrs;
    try {
      for (int64_t i = std::ssize(op.inputs); const AttrDef* attr : parameters.attrs) {
        PyObject* object = given[i++];
        if (!object || is_default(op.defaults[attr->slot], object)) continue;
        op.set_attr(attrs ? *attrs : attrs.emplace(op.defaults), *attr, to_attr(op, *attr, object));
      }
    } catch (Error& error) {
      error.while_tracing = static_cast<bool>(context().builder);
      throw;
    }
    Arguments arguments(op, given);
    if (op.uneven) arguments.state_lengths(attrs ? *attrs : attrs.emplace(op.defaults));
    std::string_view name = given.back() && given.back() != Py_None ? text_of(given.back()) : "";
    Values results;
    {
      Running running;
      apply(op, attrs ? *attrs : op.defaults, arguments.pointers, results, name);
    }
    return pack_results(parameters, attrs ? *attrs : op.defaults, arguments.pointers, results);
  });
}

nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

PyObject* get_name(PyObject* self, void*) {
  return guarded([&] { return to_str(reinterpret_cast<RawOp*>(self)->op->name); });
}

// The required names, and the others with their defaults.
PyObject* get_signature(PyObject* self, void*) {
  return guarded([&] {
    const Parameters& parameters = reinterpret_cast<RawOp*>(self)->parameters();
    nb::list required;
    nb::dict optional;
    for (int64_t i = 0; i < parameters.required; ++i) required.append(nb::handle(parameters.names[i]));
    for (int64_t i = std::ssize(parameters.op.inputs); const AttrDef* attr : parameters.attrs) {
      if (i >= parameters.required)
        optional[parameters.names[i]] = from_attr(*attr, parameters.op.defaults[attr->slot]);
      ++i;
    }
    return imported<"evenflow.raw_ops", "_signature">()(required, optional);
  });
}

// An op's signature as plain data, for tests and docs.
nb::dict describe_op(nb::handle name) {
  const Op& op = op_named(text_of(name));
  auto describe_args = [](const std::vector<const Arg*>& args) {
    nb::list described;
    for (const Arg* arg : args) {
      described.append(nb::make_tuple(to_str(arg->name),
                                      arg->type.attr ? to_str(arg->type.attr->name) : from_dtype(arg->type.fixed),
                                      arg->length != nullptr));
    }
    return described;
  };
  nb::dict attrs, description;
  for (const AttrDef* attr : op.attrs) {
    nb::list allowed;
    for (int number = 1; attr->kind == AttrKind::Type && number < kDTypeCount; ++number) {
      if (attr->allowed.has(DType(number))) allowed.append(from_dtype(DType(number)));
    }
    for (std::string_view choice : attr->choices) allowed.append(to_str(choice));
    attrs[to_str(attr->name)] = nb::make_tuple(to_str(kind_name(attr->kind)), allowed);
  }
  description["inputs"] = describe_args(op.inputs);
  description["outputs"] = describe_args(op.outputs);
  description["attrs"] = attrs;
  description["elementwise"] = dynamic_cast<const Unary*>(&op) || dynamic_cast<const Binary*>(&op);
  return description;
}

// The axes of a full reduction.
PyObject* all_axes(PyObject*, PyObject* x) {
  return guarded([&] {
    Value value = is_tensor(x) ? Value() : to_value(x);
    const Value& tensor = value ? value : use(x);
    int64_t rank = tensor.dims().rank();
    if (rank == kUnknown)
      return wrap(emit<"Range">({Value(Tensor::scalar(0)), rank_of(tensor), Value(Tensor::scalar(1))}));
    static PyObject* eager_axes[kMaxRank + 1];
    bool eager = !context().builder;
    if (eager && eager_axes[rank]) return nb::borrow(eager_axes[rank]);
    Ints numbers;
    while (numbers.size() < rank) numbers.push_back(numbers.size());
    // A graph would capture a tensor, but makes a constant of a tuple.
    nb::object axes = eager ? wrap(int_vector(numbers)) : to_tuple(numbers);
    if (eager) eager_axes[rank] = axes.inc_ref().ptr();
    return axes;
  });
}

}  // namespace

void bind_ops(nb::module_& module) {
  static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET, offsetof(RawOp, call), READONLY}, {}};
  static PyGetSetDef properties[] = {{"__name__", get_name}, {"__signature__", get_signature}, {}};
  static PyMethodDef functions[] = {{"all_axes", all_axes, METH_O}, {}};
  PyType_Slot slots[] = {slot(Py_tp_call, PyVectorcall_Call), {Py_tp_members, members}, {Py_tp_getset, properties}, {}};
  constexpr unsigned kFlags =
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE;
  PyType_Spec spec{"evenflow.RawOp", sizeof(RawOp), 0, kFlags, slots};
  nb::object type = checked(PyType_FromSpec(&spec));
  nb::module_ ops = module.def_submodule("ops", "Every registered op.");
  for (const Op* op : all_ops()) {
    nb::object callable = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
    auto* raw = reinterpret_cast<RawOp*>(callable.ptr());
    raw->call = call;
    raw->op = op;
    ops.attr(to_str(op->name)) = callable;
  }
  module.def("describe_op", describe_op);
  if (PyModule_AddFunctions(module.ptr(), functions) < 0) throw nb::python_error();
}

}  // namespace ef::python

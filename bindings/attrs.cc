#include "attrs.h"

#include "convert.h"

namespace ef::python {
namespace {

class AttrReader {
 public:
  AttrReader(const Op& op, const AttrDef& attr) : op_(op), attr_(attr) {}

  AttrValue read(nb::handle object) const {
    auto text = [&](nb::handle item) { return string(item); };
    switch (attr_.kind) {
      case AttrKind::Int: return integer(object);
      case AttrKind::Float: return real(object);
      case AttrKind::Bool: return boolean(object);
      case AttrKind::Type: return to_dtype(object);
      case AttrKind::Choice:
      case AttrKind::String: return string(object);
      case AttrKind::Shape: return to_dims(object);
      case AttrKind::Tensor: return tensor(object);
      case AttrKind::Function: return function(object);
      case AttrKind::IntList: return list<Ints>(object, [&](nb::handle item) { return integer(item); });
      case AttrKind::FloatList: return list<Floats>(object, [&](nb::handle item) { return real(item); });
      case AttrKind::TypeList: return list<DTypes>(object, to_dtype);
      case AttrKind::ShapeList: return list<Shapes>(object, to_dims);
      case AttrKind::StringList: return list<Strings>(object, text);
      case AttrKind::FunctionList: return list<Functions>(object, [&](nb::handle item) { return function(item); });
      case AttrKind::Unset: break;
    }
    return {};
  }

 private:
  [[noreturn]] void refuse(std::string_view expected, nb::handle object) const {
    PyErr_Clear();
    raise(PyExc_TypeError, "{}: expected {} for argument '{}', not {}", op_.name, expected, attr_.name, brief(object));
  }

  int64_t integer(nb::handle object) const {
    int64_t value = PyLong_AsLongLong(object.ptr());
    if (value == -1 && PyErr_Occurred()) refuse("an int of 64 bits", object);
    return value;
  }
  float real(nb::handle object) const {
    double value = PyFloat_AsDouble(object.ptr());
    if (value == -1 && PyErr_Occurred()) refuse("a float", object);
    return static_cast<float>(value);
  }
  bool boolean(nb::handle object) const {
    int truth = PyNumber_Check(object.ptr()) ? PyObject_IsTrue(object.ptr()) : -1;
    if (truth < 0) refuse("a bool", object);
    return truth != 0;
  }
  std::string string(nb::handle object) const {
    if (!is_text(object)) refuse("a string", object);
    return std::string(text_of(object));
  }
  Tensor tensor(nb::handle object) const {
    Value value = to_value(object);
    if (!value.tensor.concrete()) refuse("a constant", object);
    return value.tensor.owned();
  }
  FunctionPtr function(nb::handle object) const {
    nb::object closure = nb::getattr(object, "_closure", object);
    if (!nb::isinstance<Closure>(closure)) refuse("a concrete function", object);
    return nb::cast<const Closure&>(closure).function;
  }
  template <class List, class Read>
  List list(nb::handle object, Read read_item) const {
    if (is_text(object) || !nb::isinstance<nb::iterable>(object)) refuse("a list", object);
    List items;
    for (nb::handle item : object) items.push_back(read_item(item));
    return items;
  }

  const Op& op_;
  const AttrDef& attr_;
};

template <class List, class Convert>
nb::list to_list(const AttrValue& value, Convert convert) {
  nb::list items;
  for (const auto& item : value.as<List>()) items.append(convert(item));
  return items;
}

nb::object to_closure(const FunctionPtr& function) { return nb::cast(Closure{function}); }
nb::object to_shape(const Dims& dims) { return imported<"evenflow._shape", "from_sizes">()(to_tuple(dims)); }

}  // namespace

AttrValue to_attr(const Op& op, const AttrDef& attr, nb::handle object) { return AttrReader(op, attr).read(object); }

nb::object from_attr(const AttrDef& attr, const AttrValue& value) {
  switch (value.kind()) {
    case AttrKind::Int: return nb::int_(value.as<int64_t>());
    case AttrKind::Float: return nb::float_(value.as<float>());
    case AttrKind::Bool: return nb::bool_(value.as<bool>());
    case AttrKind::Type: return from_dtype(value.as<DType>());
    case AttrKind::Choice: return to_bytes(attr.choices[value.as<int64_t>()]);
    case AttrKind::String: return to_bytes(value.as<std::string>());
    case AttrKind::Shape: return to_shape(value.as<Dims>());
    case AttrKind::Tensor: return value.as<Tensor>() ? wrap(value.as<Tensor>()) : nb::none();
    case AttrKind::Function: return to_closure(value.as<FunctionPtr>());
    case AttrKind::IntList: return to_list<Ints>(value, std::identity());
    case AttrKind::FloatList: return to_list<Floats>(value, std::identity());
    case AttrKind::TypeList: return to_list<DTypes>(value, from_dtype);
    case AttrKind::ShapeList: return to_list<Shapes>(value, to_shape);
    case AttrKind::StringList: return to_list<Strings>(value, to_bytes);
    case AttrKind::FunctionList: return to_list<Functions>(value, to_closure);
    case AttrKind::Unset: break;
  }
  return nb::none();
}

}  // namespace ef::python

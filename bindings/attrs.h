// Attribute values, to and from Python.
#pragma once

#include "python.h"

namespace ef::python {

AttrValue to_attr(const Op& op, const AttrDef& attr, nb::handle object);
nb::object from_attr(const AttrDef& attr, const AttrValue& value);

// A function with what it captured, as nanobind exposes it.
struct Closure {
  FunctionPtr function;
  Values captures;
  mutable FunctionPtr taped;  // the function as eager tapes follow it, which has random streams of its own
};

}  // namespace ef::python

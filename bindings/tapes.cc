// Gradient tapes.
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "convert.h"
#include "graph/gradients.h"
#include "graph/tape.h"

namespace ef::python {
namespace {

struct TapeHandle {
  Ref<Tape> tape;
};

Values tape_values(nb::handle objects) {
  Values values;
  for (nb::handle object : objects) {
    if (!object.is_none() && !is_tensor(object) && !is_variable(object)) {
      raise(PyExc_TypeError, "a gradient's targets and sources must be tensors or variables, not {}", brief(object));
    }
    values.push_back(object.is_none() ? Value() : is_tensor(object) ? value_in(object) : handle_of(object));
  }
  return values;
}

// Each gradient is None, a tensor, or the three tensors of an IndexedSlices.
nb::list wrap_gradients(std::vector<Gradient> gradients) {
  nb::list results;
  for (Gradient& each : gradients) {
    results.append(!each          ? nb::none()
                   : each.indices ? nb::make_tuple(each.values, each.indices, each.dense_shape)
                                  : wrap(std::move(each.values)));
  }
  return results;
}

Values seeds_for(const Values& targets, nb::handle seeds) {
  Values weights = tape_values(seeds);
  if (weights.empty()) weights.resize(targets.size());
  if (weights.size() != targets.size())
    raise(PyExc_ValueError, "there are {} output gradients for {} targets", weights.size(), targets.size());
  return weights;
}

nb::list gradient(TapeHandle& self, nb::handle targets, nb::handle sources, nb::handle seeds, bool keeps) {
  Values ys = tape_values(targets), xs = tape_values(sources), weights = seeds_for(ys, seeds);
  std::vector<Gradient> gradients;
  {
    Running running;
    gradients = self.tape->gradient(ys, xs, weights, keeps);
  }
  return wrap_gradients(std::move(gradients));
}

nb::list gradients_in_graph(const std::vector<Value>& targets, const std::vector<Value>& sources, nb::handle seeds,
                            const std::vector<Value>& stops) {
  if (!Graph::current())
    raise(PyExc_RuntimeError,
          "tf.gradients is not supported when eager execution is enabled. Use tf.GradientTape instead.");
  Values ys(targets);
  Graph& graph = !ys.empty() && ys[0].symbolic() ? Graph::of(ys[0]) : *Graph::current();
  return wrap_gradients(graph_gradients(graph, ys, Values(sources), seeds_for(ys, seeds), Values(stops)));
}

}  // namespace

void bind_tapes(nb::module_& module) {
  nb::class_<TapeHandle>(module, "Tape")
      .def("__init__",
           [](TapeHandle* self, bool watches_variables) { new (self) TapeHandle{make<Tape>(watches_variables)}; })
      .def("start", [](TapeHandle& self) { context().recorders.push_back(self.tape); })
      .def("stop",
           [](TapeHandle& self) {
             auto& recorders = context().recorders;
             auto* found = std::ranges::find(recorders, self.tape.get(), &Ref<Recorder>::get);
             if (found != recorders.end()) recorders.erase(found - recorders.begin());
           })
      .def("watch",
           [](TapeHandle& self, nb::handle object) {
             if (is_tensor(object)) value_in(object).identify();
             self.tape->watch(is_tensor(object) ? value_in(object) : handle_of(object));
           })
      .def("stop_recording_ops", [](TapeHandle& self) { self.tape->records_ops = false; })
      .def("variables", [](TapeHandle& self) { return self.tape->variables(); })
      .def("gradient", gradient);
  module.def("graph_gradients", gradients_in_graph);
}

}  // namespace ef::python

#include "graph/control.h"

#include <algorithm>

#include "loops/elementwise.h"

namespace ef {

void share_captures(Graphs graphs) {
  Graph& first = *graphs[0];
  for (const Ref<Graph>& other : graphs.subspan(1)) {
    for (const Value& capture : other->captures) first.edge_to(capture);
  }
  for (const Ref<Graph>& other : graphs.subspan(1)) {
    std::vector<Graph::Parameter> ordered;
    for (const Value& capture : first.captures) ordered.push_back({other->edge_to(capture), !capture.symbolic()});
    std::ranges::copy(ordered, other->parameters.end() - std::ssize(ordered));
    other->captures = first.captures;
    other->index_parameters();
  }
  for (const Ref<Graph>& graph : graphs) graph->enclosed = true;
}

Value stand_in(const Tensor& like) {
  if (kHandle.has(like.dtype())) return Tensor::handle(like.dtype(), {}, like.contents());
  Ints sizes = like.dims();
  std::ranges::replace(sizes, kUnknown, 0);
  return emit<"Fill">({int_vector(sizes, DType::Int64), Value(Tensor::zeros(like.dtype(), {}))});
}

bool is_true(const Tensor& condition) {
  if (condition.rank() != 0) return condition.size() > 0;
  if (condition.dtype() == DType::Bool) return *condition.data<bool>();
  if (condition.dtype() == DType::String) return !condition.data<std::string>()->empty();
  return *loops::cast(condition, DType::Bool).data<bool>();
}

DTypes result_dtypes(const Function& function) {
  DTypes dtypes;
  for (const Tensor& result : function.results) dtypes.push_back(result.dtype());
  return dtypes;
}

void check_results(const AttrDef& attr, const DTypes& dtypes, const Function& function) {
  if (std::ranges::equal(dtypes, function.results, {}, {}, &Tensor::dtype)) return;
  throw_dtype_error(format("the results of function '{}' do not have the dtypes of {}", function.name, attr.name));
}

}  // namespace ef

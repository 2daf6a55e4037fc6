#include "graph/unwinding.h"

#include "graph/replay.h"

namespace ef {
namespace {

Value empty_stack(DType dtype, const Dims& dims) {
  ContextScope executing({});
  Value shape = dims.ranked() ? int_vector(dims, DType::Int64) : Tensor::scalar(-1);
  return emit<"EmptyTensorList">({shape, Value(Tensor::scalar(-1))}, {{"element_dtype", dtype}});
}

Value push(const Value& stack, const Value& item) { return emit<"TensorListPushBack">({stack, item}); }

// `none` has no rows, and gives the shape when the stack is empty.
Value concatenated(const Value& stack, const Value& none) {
  return emit<"TensorListConcatV2">({push(stack, none), Value(Tensor::scalar(-1)), int_vector({}, DType::Int64)},
                                    {{"element_dtype", none.dtype()}});
}

// The state of the backward loop is the count, the stacks, and then for each source that a gradient reaches, that
// gradient so far. Rows for an invariant, such as an embedding, pile up in two more stacks.
class Unwinding {
 public:
  Unwinding(Grad& g, FunctionPtr body)
      : g_(g),
        body_(std::move(body)),
        inputs_(g.args),
        sources_(sources()),
        split_(*body_, sources_, changing(), changing()) {}

  // Makes the loop count its iterations, and keep a stack of each residual that changes.
  void extend_forward(Attrs attrs, const AttrDef& cond, const AttrDef& body) {
    Values added{Tensor::scalar(0)}, none;
    {
      Graph& forward = *split_.forward;
      Building building(forward);
      forward.add_result(forward.add_parameter(added[0].tensor.description()) + Value(Tensor::scalar(1)));
      for (const Value& residual : split_.residuals) {
        if (!is_stacked(residual)) continue;
        const Tensor& stack = added.emplace_back(empty_stack(residual.dtype(), residual.dims())).tensor;
        forward.add_result(push(forward.add_parameter(stack.description()), residual));
      }
    }
    int64_t count = body_->parameters.size();
    FunctionPtr test = attrs[cond.slot].as<FunctionPtr>(), step = make_function(split_.forward, none);
    auto old_test = [&](const Values& all) { return replay(test->graph(), pointers_to(std::span(all.data(), count))); };
    attrs[cond.slot] = make_function(trace(test->name, step->parameters, old_test), none);
    attrs[body.slot] = step;
    outputs_ = extend_node(g_, std::move(attrs), added);
    Graph& graph = Graph::of(outputs_[0]);
    while (inputs_.size() < count) inputs_.push_back(graph.value(graph.node(outputs_[0].node).inputs[inputs_.size()]));
  }

  void run_backward() {
    Values state(std::span(outputs_.begin() + body_->parameters.size(), outputs_.end()));
    int64_t first_gradient = state.size();
    Tensors shapes;
    for (const Value& value : state) shapes.push_back(value.tensor.description());
    for (int64_t i = 0; i < sources_.size(); ++i) add_start(i, state, shapes);
    Ref<Graph> any_left = trace(body_->name + "_gradient_cond", shapes, [](const Values& now) {
      return Values{emit<"Greater">({now[0], Value(Tensor::scalar(0))})};
    });
    Ref<Graph> step =
        trace(body_->name + "_gradient", shapes, [&](const Values& now) { return step_back(now, first_gradient); });
    Values last = emit_while(any_left, step, std::move(state));
    const Value* next = last.data() + first_gradient;
    for (int64_t i = 0; i < sources_.size(); ++i) {
      Gradient total = finish(i, next);
      if (total && sources_[i] < std::ssize(g_.args)) set_gradient(g_, sources_[i], std::move(total));
    }
  }

 private:
  bool changes(int64_t position) const { return !invariant(*body_, position); }
  bool is_stacked(const Value& residual) const {
    return split_.parameter(residual) >= 0 ? changes(split_.parameter(residual)) : !residual.tensor.concrete();
  }
  Gradient incoming(int64_t position) const {
    return position < std::ssize(g_.incoming) ? g_.incoming[position] : Gradient();
  }
  Ints sources() const {
    Ints positions;
    for (int64_t i = 0; i < body_->parameters.size(); ++i) {
      if (changes(i) ? differentiable(body_->parameters[i]) : i < std::ssize(g_.wanted) && g_.wanted[i])
        positions.push_back(i);
    }
    return positions;
  }
  Ints changing() const {
    Ints positions;
    for (int64_t position : sources_) {
      if (changes(position)) positions.push_back(position);
    }
    return positions;
  }

  void add_start(int64_t i, Values& state, Tensors& shapes) const {
    int64_t position = sources_[i];
    const Gradient& like = split_.outline[i];
    if (changes(position)) {
      state.push_back(incoming(position) ? incoming(position).dense() : zeros_like(outputs_[position]));
      shapes.push_back(described(outputs_[position].tensor).description());
    } else if (like.indices) {
      for (const Value& part : {like.values, like.indices}) {
        state.push_back(empty_stack(part.dtype(), part.dims().with(0, kUnknown)));
        shapes.push_back(state.back().tensor.description());
      }
    } else if (like) {
      shapes.push_back(state.emplace_back(zeros_like(inputs_[position])).tensor.description());
    }
  }

  Values step_back(const Values& state, int64_t first_gradient) const {
    Values next{state[0] - Value(Tensor::scalar(1))}, arguments;
    for (int64_t i = 0, at = first_gradient; i < sources_.size(); at += width(i++)) {
      if (changes(sources_[i])) arguments.push_back(state[at]);
    }
    for (const Value& residual : split_.residuals) {
      if (!is_stacked(residual)) {
        int64_t position = split_.parameter(residual);
        arguments.push_back(position >= 0 ? inputs_[position] : Value(residual.tensor));
        continue;
      }
      Values popped = emit_all(op_for<"TensorListPopBack">(), {state[next.size()], Value(Tensor::scalar(-1))},
                               {{"element_dtype", residual.dtype()}});
      next.push_back(popped[0]);
      arguments.push_back(popped[1]);
    }
    for (int64_t i = 0; const Gradient& gradient : split_.gradients(arguments)) {
      if (changes(sources_[i++])) {
        next.push_back(gradient.values);
      } else if (gradient.indices) {
        for (const Value& part : {gradient.values, gradient.indices}) next.push_back(push(state[next.size()], part));
      } else if (gradient) {
        next.push_back((Gradient{state[next.size()]} + gradient).values);
      }
    }
    return next;
  }

  // How many tensors of the state are source i's.
  int64_t width(int64_t i) const { return split_.outline[i].indices ? 2 : static_cast<bool>(split_.outline[i]); }

  Gradient finish(int64_t i, const Value*& next) const {
    const Value* own = std::exchange(next, next + width(i));
    int64_t position = sources_[i];
    if (changes(position)) return {own[0]};
    if (!split_.outline[i]) return incoming(position);
    Gradient total{own[0]};
    if (split_.outline[i].indices) {
      Gradient none = no_rows(inputs_[position], split_.outline[i]);
      total = {concatenated(own[0], none.values), concatenated(own[1], none.indices), none.dense_shape};
    }
    return incoming(position) ? total + incoming(position) : total;
  }

  Grad& g_;
  FunctionPtr body_;
  Values inputs_, outputs_;
  Ints sources_;
  Differentiated split_;
};

}  // namespace

void differentiate_loop(Grad& g, const AttrDef& cond, const AttrDef& body) {
  Attrs attrs = current_attrs(g);
  Unwinding unwinding(g, attrs[body.slot].as<FunctionPtr>());
  unwinding.extend_forward(std::move(attrs), cond, body);
  unwinding.run_backward();
}

}  // namespace ef

// Differentiating the functions that a node calls. The node is made to give the values that the gradient needs, so
// nothing is recomputed.
#pragma once

#include "graph/control.h"
#include "ops/grad.h"

namespace ef {

// A function, split into a forward and a backward part.
class Differentiated {
 public:
  // `sources` are positions of parameters, and `seeded` positions of results. The sources that are listed in `dense`
  // get a dense gradient, even if it is zero.
  Differentiated(const Function& function, const Ints& sources, const Ints& seeded, const Ints& dense = {});

  // Applies the backward part to the seeds and then the residuals. There is a gradient for each source.
  std::vector<Gradient> gradients(const Values& arguments) const;
  // The position of the parameter that a residual repeats, or -1.
  int64_t parameter(const Value& residual) const { return forward->parameter_at({residual.node, residual.output}); }

  // The function again, unfinished, so that it can be made to give the residuals too.
  Ref<Graph> forward;
  Values residuals;               // the values of `forward` that the backward part needs
  std::vector<Gradient> outline;  // what each gradient is like: null, dense or rows

 private:
  Ref<Graph> backward_;
};

// The attributes of the node that `g` differentiates, which an earlier gradient may have changed.
Attrs current_attrs(const Grad& g);
// Gives that node more outputs, and tells the tapes that are recording.
Values extend_node(const Grad& g, Attrs attrs, const Values& more_inputs);
// Sets the gradient of input `position`, with the shape that the input is known to have.
void set_gradient(Grad& g, int64_t position, Gradient gradient);
// A gradient of `x` that has no rows, with the dtypes of `like`.
Gradient no_rows(const Value& x, const Gradient& like);

// An op that calls one of some functions with its last inputs, and gives that one's results.
struct Branching : Op {
  Branching() : Op(kNeverFolded) {}

  void contract(Contract& c) const override;
  Effects effects(const Site& site) const override;
  void cpu(Call& k) const override;
  bool expands(const Site& site) const override;
  void expand(Expansion& e) const override;
  void specialize(const Site& site, Attrs& values) const override;
  void gradient(Grad& g) const override;

  virtual Functions branches(const Attrs& values) const = 0;
  virtual void set_branches(Attrs& values, const Functions& functions) const = 0;
  // Which branch runs. Any inputs before the arguments are concrete.
  virtual const Function& taken(const Site& site) const = 0;
  // Applies whichever of `graphs` matches the branch that the node of `g` took.
  virtual Values choose_again(const Grad& g, Graphs graphs) const = 0;

  Attr<DTypes> Tin{this, "Tin"}, Tout{this, "Tout"};
  OutputList output{this, "output", Tout};

 private:
  int64_t first_argument() const { return inputs.back()->slot; }
};

}  // namespace ef

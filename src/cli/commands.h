// What each subcommand does. They print their results, and raise their errors.
#pragma once

#include "cli/model.h"

namespace ef::cli {

struct Options {
  std::string model, signature, output, trace;
  std::optional<Strings> tags;
  Strings inputs, fetches;
  bool json = false;
  int threads = 0, steps = 10;
  int64_t runs = 0, batch = 1;
  double seconds = 2;
};

void inspect(const Model& model, const Options& options);
void run(const Model& model, const Options& options);
void bench(const Model& model, const Options& options, double load_seconds);

// A call with the inputs that the options give. If `invents`, the other inputs are made up.
BoundCall prepare(const Model& model, const Interface& interface, const Options& options, bool invents);

void print(std::string_view text);
double seconds_now();

}  // namespace ef::cli

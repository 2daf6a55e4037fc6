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

// The function that the options choose, with the inputs that they give. If `invents`, the other inputs are made up.
Prepared prepare(const Model& model, const Options& options, bool invents);

void print(std::string_view text);
double seconds_now();

}  // namespace ef::cli

// The `evenflow` command. See docs/command.md.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/json.h"
#include "core/thread_pool.h"
#include "io/paths.h"

namespace ef::cli {
namespace {

constexpr const char* kInputHelp = R"(Inputs:
  NAME=FILE.npy     an array
  NAME=[[1,2]]      JSON, or NAME=FILE.json
  NAME=@FILE        the file's bytes, as one string
  FILE.npz          arrays by name
  FILE.json         an object of inputs by name
  -                 any of those files, on standard input
A model with one input needs no NAME=.)";

constexpr const char* kExitHelp = R"(Exit status:
  0  success
  1  the model failed while running, or a result could not be written
  2  a wrong option or input
  3  the model could not be loaded
  4  the model needs ops that evenflow lacks)";

CLI::App& add_command(CLI::App& app, const char* name, const char* description, Options& options, Strings& tags) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.add_option("MODEL", options.model, "A SavedModel's folder, or a frozen graph (.pb or .pbtxt)")->required();
  command.add_option("--tags", tags, "Which of a SavedModel's graphs, such as serve,gpu")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--json", options.json, "Print JSON, errors included");
  return command;
}

void add_call_options(CLI::App& command, Options& options) {
  command.footer(kInputHelp);
  // An argument in brackets is JSON, and not CLI11's way to write a list.
  command.allow_extras();
  command.add_option("-s,--signature", options.signature, "By default serving_default, or the only one");
  command.add_option("-f,--fetch", options.fetches, "An output or any tensor to compute, in place of all the outputs")
      ->allow_extra_args(false);
  command.add_option("--threads", options.threads, "By default, every usable core")->check(CLI::Range(1, 1024));
}

std::string check_output(const std::string& path) {
  bool known = path.ends_with(".npy") || path.ends_with(".npz") || path.ends_with(".json");
  return known ? "" : "the name must end in .npy, .npz or .json";
}

// Gives the subcommand's name, or nothing if help was all that was wanted.
std::string parse(int count, char** arguments, Options& options) {
  CLI::App app("Inspects, runs and times TensorFlow models.", "evenflow");
  app.require_subcommand(1)->footer(kExitHelp)->set_version_flag("--version", "evenflow " EVENFLOW_VERSION);
  Strings tags;
  add_command(app, "inspect", "Show signatures, parameters, and any ops that evenflow lacks", options, tags).footer("");
  CLI::App& run = add_command(app, "run", "Run a model once: MODEL [INPUT...]", options, tags);
  add_call_options(run, options);
  run.add_option("-o,--output", options.output, "Write the outputs to a .npy, .npz or .json file")->check(check_output);
  CLI::App& bench =
      add_command(app, "bench", "Time a model: MODEL [INPUT...]. Other inputs are made up", options, tags);
  add_call_options(bench, options);
  bench.add_option("--runs", options.runs, "How many runs to time")->check(CLI::Range(1, 10'000'000));
  bench.add_option("--seconds", options.seconds, "Or else, for how long (2)")->check(CLI::Range(0.0, 1e6));
  bench.add_option("--batch", options.batch, "The unknown first size of made-up inputs (1)")
      ->check(CLI::Range(1, INT32_MAX));
  bench.add_option("--steps", options.steps, "How many of the slowest steps to show (10)")
      ->check(CLI::Range(0, INT32_MAX));
  bench.add_option("--trace", options.trace, "Write one run's steps to a file that ui.perfetto.dev opens");
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) misuse("{}. See evenflow --help", error.what());
    app.exit(error);
    return "";
  }
  const CLI::App& chosen = *app.get_subcommands()[0];
  if (!tags.empty()) options.tags = tags;
  for (const std::string& input : options.inputs = chosen.remaining()) {
    if (input.size() > 1 && input[0] == '-' && !std::isdigit(input[1])) misuse("there is no option {}", input);
  }
  return chosen.get_name();
}

Exit report(Exit status, std::string_view message, bool json) {
  std::fputs(format("evenflow: {}\n", message).c_str(), stderr);
  if (json)
    std::puts(json_object({{"error", to_json(message)}, {"status", std::to_string(static_cast<int>(status))}}).c_str());
  return status;
}

Exit main(int count, char** arguments) {
  bool json = std::find(arguments, arguments + count, std::string_view("--json")) != arguments + count;
  Exit on_error = Exit::BadModel;
  try {
    Options options;
    std::string command = parse(count, arguments, options);
    if (command.empty()) return Exit::Success;
    set_thread_count(options.threads);
    double start = seconds_now();
    static Model& model = *new Model(options.model, options.tags);  // freeing it would only delay the exit
    if (command == "inspect") return inspect(model, options), Exit::Success;
    model.initialize();
    on_error = Exit::Failed;
    command == "run" ? run(model, options) : bench(model, options, seconds_now() - start);
    return Exit::Success;
  } catch (const Misuse& error) {
    return report(Exit::Misused, error.message, json);
  } catch (const Error& error) {
    return report(error.code == Code::Unimplemented ? Exit::Lacking : on_error, error.message, json);
  } catch (const std::bad_alloc&) {
    return report(on_error, "out of memory", json);
  } catch (const std::exception& error) {
    return report(on_error, error.what(), json);
  }
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    io::fail_on("standard output", errno);
}

}  // namespace ef::cli

int main(int count, char** arguments) try {
  return static_cast<int>(ef::cli::main(count, arguments));
} catch (...) {  // even the error could not be printed
  return static_cast<int>(ef::cli::Exit::Failed);
}

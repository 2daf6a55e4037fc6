#include "harness.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>

#include "cli/model.h"
#include "core/host.h"
#include "core/thread_pool.h"

namespace ef::fuzz {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

struct Impatient final : Host {
  void before_long_work() override {}
  void check_interrupt() override {
    if (Clock::now() > deadline) fail(Code::Cancelled, "out of time");
  }

  Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(200);
};

struct Scratch {
  Scratch() {
    if (!mkdtemp(path.data())) throw fs::filesystem_error(path, std::error_code(errno, std::generic_category()));
    fs::create_directory(fs::path(path) / "variables");
  }
  ~Scratch() { fs::remove_all(path); }

  std::string path = fs::temp_directory_path() / "evenflow-fuzz-XXXXXX";
};

}  // namespace

std::string write_files(std::string_view input, std::initializer_list<const char*> names) {
  static const Scratch scratch;
  for (const char* name : names) {
    std::string_view part = input.substr(0, input.find(kFileBoundary));
    fs::remove(fs::path(scratch.path) / name);  // truncating a file makes some file systems sync it
    std::ofstream(fs::path(scratch.path) / name, std::ios::binary) << part;
    input.remove_prefix(std::min(input.size(), part.size() + kFileBoundary.size()));
  }
  return scratch.path;
}

void attempt(FunctionRef<void()> body) {
  Impatient host;
  Host* outer = std::exchange(current_host, &host);
  try {
    body();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  current_host = outer;
}

void load_and_run(const std::string& path) {
  attempt([&] {
    cli::Model model(path, std::nullopt);
    attempt([&] { model.survey(); });
    attempt([&] { model.initialize(); });
    for (const cli::Interface& interface : model.interfaces) {
      attempt([&] {
        Tensors values;
        for (const cli::Port& input : interface.inputs) {
          Dims dims(Ints(input.description.dims()));
          std::ranges::replace(dims, kUnknown, 2);
          if (dims.count() > 1000 || !(kPlain | kString).has(input.description.dtype())) return;
          values.push_back(Tensor::zeros(input.description.dtype(), dims));
        }
        model.bind(interface, interface.inputs, values)();
      });
    }
  });
}

}  // namespace ef::fuzz

// Every checksum is the same, so that the fuzzer can learn it and get past.
extern "C" unsigned __wrap_crc32_iscsi(const unsigned char*, int, unsigned) { return ~0u; }

// A tensor too large for the fuzzer's memory is refused, as one too large for the machine's is.
extern "C" const char* __asan_default_options() { return "allocator_may_return_null=1:max_allocation_size_mb=256"; }

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  ef::set_thread_count(1);
  ef::fuzz::try_input({data, size});
  return 0;
}

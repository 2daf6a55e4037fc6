#include "evenflow/graph.pb.h"
#include "harness.h"
#include "mutator.h"

void ef::fuzz::try_input(std::string_view input) { load_and_run(write_files(input, {"graph.pb"}) + "/graph.pb"); }

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  evenflow::proto::GraphDef message;
  return ef::fuzz::mutate(message, data, size, room, seed);
}

#include "model/saved_model.h"

#include "evenflow/saved_model.pb.h"
#include "harness.h"
#include "mutator.h"

// Both ways to load one: through its main graph, and through its objects.
void ef::fuzz::try_input(std::string_view input) {
  std::string folder =
      write_files(input, {"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"});
  load_and_run(folder);
  attempt([&] {
    auto model = make<SavedModel>(folder, std::nullopt);
    for (int i = 0; i < std::ssize(model->objects); ++i) {
      if (model->objects[i].kind == SavedObject::Kind::Signature) attempt([&] { model->signature(i); });
    }
  });
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  evenflow::proto::SavedModel message;
  return ef::fuzz::mutate(message, data, size, room, seed);
}

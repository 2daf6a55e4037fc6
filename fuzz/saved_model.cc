#include "model/saved_model.h"

#include "harness.h"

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

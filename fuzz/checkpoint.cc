#include "io/checkpoint.h"

#include "harness.h"

void ef::fuzz::try_input(std::string_view input) {
  std::string folder = write_files(input, {"saved.index", "saved.data-00000-of-00001"});
  attempt([&] {
    io::CheckpointReader reader(folder + "/saved");
    for (const auto& [key, entry] : reader.index.entries) {
      attempt([&] { reader.read(key); });
      attempt([&] { reader.read(key, io::Slice::parse("4 3 1,2:-")); });
      attempt([&] { reader.verify(std::vector<io::TensorName>{{key}}); });
    }
  });
}

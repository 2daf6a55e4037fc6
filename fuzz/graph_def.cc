#include "harness.h"

void ef::fuzz::try_input(std::string_view input) { load_and_run(write_files(input, {"graph.pb"}) + "/graph.pb"); }

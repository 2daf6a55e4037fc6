// What the fuzz targets share. A refusal is an ef::Error; anything else that an input causes is a finding.
#pragma once

#include <initializer_list>
#include <string>

#include "core/function_ref.h"

namespace ef::fuzz {

inline constexpr std::string_view kFileBoundary = "<FILE>";

// Each target defines this.
void try_input(std::string_view input);

// Cuts the input at each boundary, writes the parts under these names, and gives their folder.
std::string write_files(std::string_view input, std::initializer_list<const char*> names);

// Calls `body`, and ignores a refusal. A model may loop for ever, so it is soon cancelled, as Ctrl-C would.
void attempt(FunctionRef<void()> body);

// Loads a model as the command does, and runs each signature on small inputs.
void load_and_run(const std::string& path);

}  // namespace ef::fuzz

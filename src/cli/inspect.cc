#include "cli/commands.h"
#include "cli/json.h"

namespace ef::cli {
namespace {

std::string ports_to_json(const std::vector<Port>& ports) {
  JsonFields fields;
  for (const Port& port : ports) {
    DType dtype = port.description.dtype();
    JsonFields described{{"dtype", dtype == DType::Invalid ? "null" : to_json(printable(dtype))},
                         {"shape", to_json(port.description.dims())}};
    if (port.optional) described.emplace_back("optional", "true");
    fields.emplace_back(port.name, json_object(described));
  }
  return json_object(fields);
}

std::string as_json(const Model& model, const Model::Survey& survey) {
  JsonFields signatures;
  for (const auto& [name, inputs, outputs] : model.interfaces)
    signatures.emplace_back(name,
                            json_object({{"inputs", ports_to_json(inputs)}, {"outputs", ports_to_json(outputs)}}));
  const auto& info = model.meta.meta_info_def();
  return json_object({{"file", to_json(model.file)},
                      {"format", to_json(model.is_saved_model() ? "saved_model" : "graph_def")},
                      {"tensorflow_version", to_json(info.tensorflow_version())},
                      {"tags", to_json(Strings(info.tags().begin(), info.tags().end()))},
                      {"tag_sets", json_array(model.tag_sets, [](const Strings& tags) { return to_json(tags); })},
                      {"signatures", json_object(signatures)},
                      {"nodes", std::to_string(model.node_count)},
                      {"parameters", std::to_string(survey.parameters)},
                      {"parameter_bytes", std::to_string(survey.parameter_bytes)},
                      {"missing_ops", to_json(survey.lacking)}}) +
         "\n";
}

std::string as_text(const Model& model, const Model::Survey& survey) {
  const std::string& version = model.meta.meta_info_def().tensorflow_version();
  std::string text = format("{}: a {}{}\n", model.file, model.is_saved_model() ? "SavedModel" : "frozen graph",
                            version.empty() ? "" : " from TensorFlow " + version);
  for (const Strings& tags : model.tag_sets) text += format("tags:        {}\n", to_json(tags));
  text += format("nodes:       {}\nparameters:  {} ({:.1f} MB)\nmissing ops: {}\n", model.node_count, survey.parameters,
                 static_cast<double>(survey.parameter_bytes) / 1e6,
                 survey.lacking.empty() ? "none" : to_json(survey.lacking));
  for (const auto& [name, inputs, outputs] : model.interfaces) {
    text += model.is_saved_model() ? format("\nsignature {}\n", name) : "\n";
    for (const Port& port : inputs)
      text += format("  input   {}: {}{}\n", port.name, type_of(port.description), port.optional ? " (optional)" : "");
    for (const Port& port : outputs) text += format("  output  {}: {}\n", port.name, type_of(port.description));
  }
  return text;
}

}  // namespace

void inspect(const Model& model, const Options& options) {
  Model::Survey survey;
  in_file(model.file, [&] { survey = model.survey(); });
  print((options.json ? as_json : as_text)(model, survey));
}

}  // namespace ef::cli

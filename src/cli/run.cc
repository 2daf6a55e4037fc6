// Reading a call's inputs, and writing its outputs.
#include <algorithm>
#include <iostream>
#include <iterator>

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/json.h"
#include "cli/npy.h"
#include "io/file.h"
#include "loops/elementwise.h"

namespace ef::cli {
namespace {

constexpr int64_t kShownElements = 100;

// Floats may be rounded, but nothing else may change.
Tensor converted(const Tensor& value, const Port& port) {
  DType wanted = port.description.dtype();
  if (value.dtype() == wanted || wanted == DType::Invalid) return value;
  if (kPlain.has(value.dtype()) && kPlain.has(wanted)) {
    Tensor result = loops::cast(value, wanted);
    if (kComplex.has(wanted) || (kFloat.has(wanted) && !kComplex.has(value.dtype()))) return result;
    auto bytes = [](const Tensor& tensor) { return std::string_view(tensor.data(), tensor.bytes()); };
    if (bytes(loops::cast(result, DType::Complex128)) == bytes(loops::cast(value, DType::Complex128))) return result;
  }
  misuse("the input '{}' is {}, and cannot become {} without changing", port.name, type_of(value), wanted);
}

std::string contents_of(const std::string& path) {
  if (path != "-") return io::read_file(path);
  return {std::istreambuf_iterator<char>(std::cin.rdbuf()), {}};
}

// An argument is [NAME=]VALUE. An input with no name is the only one.
NamedTensors read_argument(const std::string& argument, FunctionRef<Port(const std::string&)> input) {
  size_t equals = argument.find_first_of("={[\"");
  bool named = equals != std::string::npos && argument[equals] == '=';
  std::string name = named ? argument.substr(0, equals) : "", value = argument.substr(named ? equals + 1 : 0);
  if (value.starts_with('@')) {
    int64_t rank = std::max<int64_t>(input(name).description.rank(), 0);
    return {{name, Tensor::scalar(contents_of(value.substr(1))).view(Dims(rank, 1))}};
  }
  bool is_file = value == "-" || value.ends_with(".npy") || value.ends_with(".npz") || value.ends_with(".json");
  std::string bytes = is_file ? contents_of(value) : value;
  std::string source = value == "-" ? "standard input" : is_file ? value : format("'{:.40}'", argument);
  if (value.ends_with(".npy") || bytes.starts_with("\x93NUMPY")) return {{name, decode_npy(bytes, source)}};
  if (!value.ends_with(".npz") && !bytes.starts_with("PK"))
    return decode_json(bytes, name, source, [&](const std::string& key) { return input(key).description.dtype(); });
  NamedTensors arrays = decode_npz(bytes, source);
  if (named && arrays.size() != 1) misuse("{} has {} arrays, so it cannot be one input", source, arrays.size());
  if (named || (arrays.size() == 1 && arrays[0].first == "arr_0")) arrays[0].first = name;
  return arrays;
}

// Floats are uniform in [0, 1), since zeros could take a short cut. Anything else is zeros, which are valid indices.
Tensor invented(const Port& port, int64_t batch) {
  Dims dims = port.description.dims();
  DType dtype = port.description.dtype();
  if (!dims.ranked() || !(kPlain | kString).has(dtype))
    misuse("the input '{}' is {}, so give it a value", port.name, type_of(port.description));
  for (int64_t& size : dims) size = size != kUnknown ? size : &size == dims.begin() ? batch : 1;
  if (!kFloat.has(dtype)) return Tensor::zeros(dtype, dims);
  return emit<"StatelessRandomUniform">({int_vector(dims, DType::Int64), int_vector({0, 0})}, {{"dtype", dtype}})
      .tensor;
}

std::string as_json(const NamedTensors& outputs) {
  JsonFields fields;
  for (const auto& [name, tensor] : outputs) fields.emplace_back(name, to_json(tensor));
  return json_object(fields) + "\n";
}

void write_outputs(const NamedTensors& outputs, const Options& options) {
  const std::string& path = options.output;
  io::replace_file(path, path.ends_with(".npy")   ? encode_npy(outputs[0].second)
                         : path.ends_with(".npz") ? encode_npz(outputs)
                                                  : as_json(outputs));
  JsonFields written;
  for (const auto& [name, tensor] : outputs) {
    written.emplace_back(
        name, json_object({{"dtype", to_json(printable(tensor.dtype()))}, {"shape", to_json(tensor.dims())}}));
    if (!options.json) print(format("{}: {}\n", name, type_of(tensor)));
  }
  if (options.json) print(json_object({{"file", to_json(path)}, {"outputs", json_object(written)}}) + "\n");
}

}  // namespace

BoundCall prepare(const Model& model, const Interface& interface, const Options& options, bool invents) {
  auto input = [&](const std::string& name) { return model.input(interface, name); };
  std::vector<Port> fed;
  Tensors values;
  try {
    for (const std::string& argument : options.inputs) {
      for (const auto& [name, value] : read_argument(argument, input))
        values.push_back(converted(value, fed.emplace_back(input(name))));
    }
  } catch (const Error& error) {
    throw Misuse(error.code, error.message);
  }
  for (const Port& port : interface.inputs) {
    if (!invents || port.optional || std::ranges::count(fed, port.edge, &Port::edge) > 0) continue;
    values.push_back(invented(fed.emplace_back(port), options.batch));
  }
  return model.bind(interface, std::move(fed), std::move(values));
}

void run(const Model& model, const Options& options) {
  Interface interface = model.interface(options.signature, options.fetches);
  if (options.output.ends_with(".npy") && interface.outputs.size() != 1)
    misuse("a .npy file holds one array, but there are {} outputs. Use .npz, or --fetch one", interface.outputs.size());
  NamedTensors outputs;
  for (Tensor& result : prepare(model, interface, options, false)()) {
    const std::string& name = interface.outputs[outputs.size()].name;
    if (kHandle.has(result.dtype())) misuse("the output '{}' is a {}, which has no value", name, result.dtype());
    outputs.emplace_back(name, std::move(result));
  }
  if (!options.output.empty()) return write_outputs(outputs, options);
  if (options.json) return print(as_json(outputs));
  for (const auto& [name, tensor] : outputs)
    print(format("{}: {}\n{}\n", name, type_of(tensor), to_json(tensor, kShownElements)));
}

}  // namespace ef::cli

#include "cli/json.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "core/scalar.h"
#include "loops/elementwise.h"

namespace ef::cli {
namespace {

using Element = simdjson::dom::element;

// The ops use the web-safe alphabet.
std::string from_base64(std::string text) {
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return *emit<"DecodeBase64">({Value(Tensor::scalar(std::move(text)))}).tensor.data<std::string>();
}

std::string to_base64(std::string_view bytes) {
  Value encoded = emit<"EncodeBase64">({Value(Tensor::scalar(std::string(bytes)))}, {{"pad", true}});
  std::string text = *encoded.tensor.data<std::string>();
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  return text;
}

bool is_bytes(Element element) { return !element["b64"].error(); }

template <class T>
bool read_element(Element element, T& value) {
  std::string_view text;
  if constexpr (std::is_same_v<T, std::string>) {
    if ((is_bytes(element) ? element["b64"].value_unsafe() : element).get(text)) return false;
    value = is_bytes(element) ? from_base64(std::string(text)) : text;
    return true;
  } else if constexpr (is_complex<T>) {
    double real = 0, imag = 0;
    bool read = element.is_object() ? !element["real"].get(real) && !element["imag"].get(imag) : !element.get(real);
    value = T(real, imag);
    return read;
  } else if constexpr (std::is_same_v<T, double>) {
    if (element.get(text)) return !element.get(value);
    value = text == "NaN" ? NAN : text == "Infinity" ? INFINITY : -INFINITY;
    return text == "NaN" || text == "Infinity" || text == "-Infinity";
  } else {
    return !element.get(value);
  }
}

void add_leaves(Element element, std::span<const int64_t> dims, std::vector<Element>& leaves) {
  simdjson::dom::array items;
  if (dims.empty() == element.is_array()) invalid("its arrays are not all equally deep");
  if (element.get(items)) return leaves.push_back(element);
  int64_t count = 0;
  for (Element item : items) add_leaves(item, dims.subspan(1), leaves), ++count;
  if (count != dims[0]) invalid("it has arrays of {} and of {} items along one axis", dims[0], count);
}

// It has the widest dtype of the kind that is wanted.
Tensor decode_tensor(Element root, DType wanted) {
  Dims dims;
  for (Element first = root; first.is_array() && !dims.contains(0);) {
    simdjson::dom::array items = first.get_array().value_unsafe();
    if (dims.size() == kMaxRank) invalid("it has more than {} axes", kMaxRank);
    dims.push_back(std::distance(items.begin(), items.end()));
    if (dims.back() > 0) first = *items.begin();
  }
  std::vector<Element> leaves;
  add_leaves(root, dims, leaves);
  if (wanted == DType::Invalid) {
    bool text = !leaves.empty() && (leaves[0].is_string() || is_bytes(leaves[0]));
    wanted = text ? DType::String : !leaves.empty() && leaves[0].is_bool() ? DType::Bool : DType::Float32;
  }
  DType wide = kComplex.has(wanted)                              ? DType::Complex128
               : kFloat.has(wanted)                              ? DType::Float64
               : wanted != DType::UInt64 && kInteger.has(wanted) ? DType::Int64
                                                                 : wanted;
  Tensor tensor = Tensor::empty(wide, dims);
  constexpr DTypeSet kWide =
      kBool | kString | kInt64 | only(DType::UInt64) | only(DType::Float64) | only(DType::Complex128);
  dispatch<kWide>(wide, [&]<class T>() {
    for (T* value = tensor.mutable_data<T>(); Element leaf : leaves) {
      if (!read_element(leaf, *value++)) invalid("{:.40} cannot be {}", simdjson::minify(leaf), wanted);
    }
  });
  return kFloat.has(wanted) ? loops::cast(tensor, wanted) : tensor;
}

template <class T>
std::string element_to_json(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return simdjson::validate_utf8(value) ? to_json(value) : json_object({{"b64", to_json(to_base64(value))}});
  } else if constexpr (is_complex<T>) {
    return json_object({{"real", element_to_json(value.real())}, {"imag", element_to_json(value.imag())}});
  } else if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(value)) return std::isnan(value) ? R"("NaN")" : value > 0 ? R"("Infinity")" : R"("-Infinity")";
    std::string text = format("{}", value);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  } else {
    return format("{}", value);
  }
}

void append_nested(std::string& text, std::span<const int64_t> dims, int64_t& left, FunctionRef<std::string()> next) {
  if (dims.empty()) return --left, void(text += next());
  text += '[';
  for (int64_t i = 0; i < dims[0]; ++i) {
    if (i > 0) text += ", ";
    if (left <= 0) return void(text += "...]");
    append_nested(text, dims.subspan(1), left, next);
  }
  left -= dims[0] == 0;
  text += ']';
}

}  // namespace

NamedTensors decode_json(std::string_view text, const std::string& name, const std::string& source,
                         FunctionRef<DType(const std::string&)> dtype_of) {
  simdjson::dom::parser parser;
  Element root;
  if (simdjson::error_code error = parser.parse(text.data(), text.size()).get(root))
    invalid("{} is not JSON: {}", source, simdjson::error_message(error));
  NamedTensors tensors;
  auto add = [&](const std::string& key, Element value) {
    DType dtype = dtype_of(key);
    in_file(key == name ? source : format("'{}' in {}", key, source),
            [&] { tensors.emplace_back(key, decode_tensor(value, dtype)); });
  };
  if (simdjson::dom::object fields; name.empty() && !is_bytes(root) && !root.get(fields)) {
    for (auto [key, value] : fields) add(std::string(key), value);
  } else {
    add(name, root);
  }
  return tensors;
}

std::string to_json(const Tensor& tensor, int64_t limit) {
  Tensor wide = loops::widen(tensor);
  std::string text;
  dispatch<(kPlain | kString) - kHalves>(wide.dtype(), [&]<class T>() {
    const T* next = wide.data<T>();
    append_nested(text, wide.dims(), limit, [&] { return element_to_json(*next++); });
  });
  return text;
}

std::string to_json(std::string_view text) {
  bool valid = simdjson::validate_utf8(text);
  std::string quoted = "\"";
  for (unsigned char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c < ' ' || (c > '~' && !valid) ? format("\\u{:04x}", c) : std::string(1, static_cast<char>(c));
  }
  return quoted + '"';
}

std::string to_json(const Dims& dims) {
  auto size_to_json = [](int64_t size) { return size == kUnknown ? "null" : std::to_string(size); };
  return dims.ranked() ? json_array(dims, size_to_json) : "null";
}

std::string json_object(const JsonFields& fields) {
  std::string text = json_array(fields, [](const auto& field) { return to_json(field.first) + ": " + field.second; });
  text.front() = '{', text.back() = '}';
  return text;
}

}  // namespace ef::cli

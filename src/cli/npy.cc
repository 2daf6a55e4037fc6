#include "cli/npy.h"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>

#include "cli/zip.h"
#include "core/allocator.h"
#include "io/bytes.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/utf8.h"

namespace ef::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::pair<std::string_view, DType> kCodes[] = {
    {"b1", DType::Bool},      {"i1", DType::Int8},       {"i2", DType::Int16},   {"i4", DType::Int32},
    {"i8", DType::Int64},     {"u1", DType::UInt8},      {"u2", DType::UInt16},  {"u4", DType::UInt32},
    {"u8", DType::UInt64},    {"f2", DType::Float16},    {"f4", DType::Float32}, {"f8", DType::Float64},
    {"c8", DType::Complex64}, {"c16", DType::Complex128}};

struct Header {
  char order = 0, kind = 0;
  int64_t width = 0;
  bool by_column = false;
  Dims dims;
};

Header read_header(io::Cursor& file, const std::string& source) {
  if (!file.rest.starts_with(kMagic)) invalid("{} is not a .npy file", source);
  bool wide = file.take(kMagic.size() + 2)[kMagic.size()] > 1;
  uint32_t length = 0;
  std::memcpy(&length, file.take(wide ? 4 : 2).data(), wide ? 4 : 2);
  std::string text(file.take(length)), sizes;
  Header header{.by_column = RE2::PartialMatch(text, "'fortran_order': *True")};
  if (!RE2::PartialMatch(text, "'descr': *'([<>|=])([biufcSU])(\\d{1,9})'", &header.order, &header.kind, &header.width))
    invalid("{} holds Python objects or records. Save numbers, or strings with the dtype S or U", source);
  if (!RE2::PartialMatch(text, "'shape': *\\(((?:\\d{1,18},? *)*)\\)", &sizes)) file.corrupt("it has no shape");
  re2::StringPiece rest = sizes;
  for (int64_t size = 0; RE2::FindAndConsume(&rest, "(\\d+)", &size);) {
    if (header.dims.size() == kMaxRank) file.corrupt("it has too many axes");
    header.dims.push_back(size);
  }
  return header;
}

// Each is padded with NULs to one width.
Tensor decode_strings(const Header& header, std::string_view bytes, const Dims& dims) {
  Tensor tensor = Tensor::empty(DType::String, dims);
  for (int64_t i = 0, each = header.width * (header.kind == 'U' ? 4 : 1); i < tensor.size(); ++i) {
    std::string& text = tensor.mutable_data<std::string>()[i];
    io::Cursor element(bytes.substr(i * each, each), "");
    if (header.kind == 'S') text = element.take(each);
    while (!element.rest.empty()) append_character(text, static_cast<int32_t>(std::min(element.fixed32(), 0x10FFFFu)));
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return tensor;
}

}  // namespace

Tensor decode_npy(std::string_view bytes, const std::string& source) {
  io::Cursor file(bytes, source);
  Header header = read_header(file, source);
  Dims dims = header.dims;
  if (header.by_column) std::ranges::reverse(dims);
  std::string_view elements = file.take(multiply_sizes(dims.count(), header.width * (header.kind == 'U' ? 4 : 1)));
  std::string swapped;
  if (header.order == '>' && header.width > 0) {
    int64_t part = header.kind == 'U' ? 4 : header.kind == 'c' ? (header.width + 1) / 2 : header.width;
    elements = swapped = elements;
    for (auto at = swapped.begin(); swapped.end() - at >= part; at += part) std::reverse(at, at + part);
  }

  Tensor tensor;
  if (header.kind == 'S' || header.kind == 'U') {
    tensor = decode_strings(header, elements, dims);
  } else {
    std::string code = format("{}{}", header.kind, header.width);
    const auto* known = std::ranges::find(kCodes, code, [](const auto& entry) { return entry.first; });
    if (known == std::end(kCodes)) invalid("{} has the dtype {}, which TensorFlow lacks", source, code);
    tensor = Tensor::empty(known->second, dims);
    std::ranges::copy(elements, tensor.mutable_data());
    tensor.normalize_bools();
  }
  if (!header.by_column) return tensor;
  Ints reversed;
  while (reversed.size() < dims.size()) reversed.insert(0, reversed.size());
  return loops::transposed(tensor, reversed);
}

std::string encode_npy(const Tensor& given) {
  Tensor tensor = given.dtype() == DType::BFloat16 ? loops::widen(given) : given;  // NumPy lacks it
  std::string code, elements;
  if (tensor.dtype() == DType::String) {
    std::span strings(tensor.data<std::string>(), tensor.size());
    size_t width = 1;
    for (const std::string& text : strings) width = std::max(width, text.size());
    check_room(tensor.size(), static_cast<int64_t>(width));
    for (const std::string& text : strings) (elements += text).append(width - text.size(), '\0');
    code = format("S{}", width);
  } else {
    code = std::ranges::find(kCodes, tensor.dtype(), [](const auto& entry) { return entry.second; })->first;
  }
  std::string header = format("{{'descr': '<{}', 'fortran_order': False, 'shape': (", code);
  for (int64_t size : tensor.dims()) header += format("{},", size);
  header += ")}";
  constexpr size_t kAlignment = 64, kFixedBytes = kMagic.size() + 5;
  header.append(-(kFixedBytes + header.size()) % kAlignment, ' ') += '\n';
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return (file += header) += elements.empty() ? std::string_view(tensor.data(), tensor.bytes()) : elements;
}

NamedTensors decode_npz(std::string_view bytes, const std::string& source) {
  NamedTensors tensors;
  for_each_zipped(bytes, source, [&](std::string_view name, std::string_view contents) {
    tensors.emplace_back(name.substr(0, name.rfind(".npy")), decode_npy(contents, format("{} in {}", name, source)));
  });
  return tensors;
}

std::string encode_npz(const NamedTensors& tensors) {
  ZipWriter archive;
  for (const auto& [name, tensor] : tensors) archive.add(name + ".npy", encode_npy(tensor));
  return archive.finish();
}

}  // namespace ef::cli

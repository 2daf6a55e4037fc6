#include "data/state.h"

#include <cstring>

#include "data/bundle.h"

namespace ef::data {
namespace {

constexpr int64_t kWindow = Bundle::kRagged + 1;  // the tag after those of bundles

uint32_t checksum(std::string_view bytes) { return io::Crc32c().add(bytes.data(), std::ssize(bytes)).masked(); }

std::string description_of(const Dataset& dataset) {
  std::string description(dataset.op.name);
  for (const AttrValue& attr : dataset.attrs) {
    if (attr.kind() == AttrKind::TypeList) {
      for (DType dtype : attr.as<DTypes>()) description += format(" {}", dtype);
    }
  }
  if (const AttrDef* shapes = dataset.op.find_attr("output_shapes")) {
    for (const Dims& dims : dataset.attrs[shapes->slot].as<Shapes>()) description += format(" {}", dims);
  }
  return description;
}

}  // namespace

State::State(std::string_view saved, std::string_view source) {
  io::Cursor whole(saved, source);
  reader_.emplace(whole.take(saved.size() - sizeof(uint32_t)), source);
  if (whole.fixed32() != checksum(reader_->rest)) whole.corrupt("a checksum is wrong");
}

std::string State::sealed() && {
  uint32_t sum = checksum(written);
  return std::move(written.append(reinterpret_cast<const char*>(&sum), sizeof sum));
}

void State::number(int64_t& value, int64_t least, int64_t most) {
  if (restoring()) {
    value = static_cast<int64_t>(reader_->varint());
    if (value < least || value > most) reader_->corrupt(format("{} is not in [{}, {}]", value, least, most));
    return;
  }
  auto rest = static_cast<uint64_t>(value);
  for (; rest >= 0x80; rest >>= 7) written += static_cast<char>(rest | 0x80);
  written += static_cast<char>(rest);
}

// Each item takes a byte at least, which bounds what a corrupt count can allocate.
void State::length(int64_t& count) { number(count, 0, restoring() ? std::ssize(reader_->rest) : 0); }

void State::flag(bool& value) {
  int64_t wide = value;
  number(wide, 0, 1);
  value = wide != 0;
}

void State::text(std::string& value) {
  int64_t size = std::ssize(value);
  length(size);
  restoring() ? value = reader_->take(size) : written += value;
}

void State::element(Element& value) {
  list(value, [&](Tensor& component) { tensor(component); });
}

void State::tensor(Tensor& value) {
  int64_t number_of_dtype = restoring() ? 0 : static_cast<int64_t>(value.dtype());
  Dims dims = restoring() ? Dims() : value.dims();
  number(number_of_dtype);
  list(dims, [&](int64_t& size) { number(size); });
  DType dtype = dtype_from_number(number_of_dtype);
  if (dtype == DType::Resource) fail(Code::FailedPrecondition, "an element that holds a resource cannot be saved");
  if (restoring()) {
    if (dims.count() > std::ssize(reader_->rest)) reader_->corrupt("a tensor is cut short");
    value = Tensor::empty(dtype, dims);
  }
  if (dtype == DType::String) {
    for (std::string& item : std::span(value.mutable_data<std::string>(), value.size())) text(item);
  } else if (dtype == DType::Variant) {
    for (Ref<Object>& item : std::span(value.mutable_data<Ref<Object>>(), value.size())) variant(item);
  } else if (restoring()) {
    std::memcpy(value.mutable_data(), reader_->take(value.bytes()).data(), value.bytes());
    value.normalize_bools();
  } else {
    written.append(value.data(), value.bytes());
  }
}

void State::variant(Ref<Object>& value) {
  int64_t tag = kWindow;
  Tensors parts;
  if (const auto* bundle = dynamic_cast<const Bundle*>(value.get())) {
    tag = bundle->kind;
    parts = bundle->tensors;
  } else if (const auto* window = dynamic_cast<const Dataset*>(value.get()); window && is_listed(*window)) {
    for (const Tensor* input : window->inputs) parts.push_back(*input);
  } else if (!restoring()) {
    fail(Code::FailedPrecondition, "of variants, only windows, ragged tensors and optional values can be saved");
  }
  if (++depth_ > kMaxFunctionNesting) invalid("variants are nested more than {} deep", kMaxFunctionNesting);
  number(tag, 0, kWindow);
  element(parts);
  --depth_;
  if (!restoring()) return;
  if (tag != kWindow) return void(value = make<Bundle>(static_cast<Bundle::Kind>(tag), std::move(parts)));
  if (parts.empty() || parts[0].dtype() != DType::Int64 || parts[0].rank() != 0)
    reader_->corrupt("a window has no width");
  value = *listed_dataset(parts[0].int_at(0), Tensors(std::span(parts).subspan(1))).data<Ref<Object>>();
}

void State::error(std::exception_ptr& value) {
  int64_t code = 0;
  std::string message;
  try {
    if (value) std::rethrow_exception(value);
  } catch (const std::exception& thrown) {
    const auto* ours = dynamic_cast<const Error*>(&thrown);
    code = static_cast<int64_t>(ours ? ours->code : Code::Unknown);
    message = thrown.what();
  }
  number(code, 0, static_cast<int64_t>(Code::Unauthenticated));
  text(message);
  if (restoring() && code != 0) value = std::make_exception_ptr(Error(static_cast<Code>(code), message));
}

void State::iterator(IteratorPtr& value, const Dataset& dataset, Pass& pass) {
  bool present = value != nullptr;
  flag(present);
  if (restoring()) value = present ? dataset.iterate(pass) : nullptr;
  if (value) value->checkpoint(*this);
}

void State::expect(const std::string& wanted) {
  std::string saved = wanted;
  text(saved);
  if (saved != wanted) invalid("the state is of another pipeline: it has '{}' where this one has '{}'", saved, wanted);
}

void State::pipeline(const Dataset& dataset) {
  expect(description_of(dataset));
  static_cast<const DatasetOp&>(dataset.op).transfer_shared(dataset, *this);
  for (const Tensor* input : dataset.inputs) {
    if (const auto* source = input->object<Dataset>()) pipeline(*source);
  }
}

void State::finish() const {
  if (!reader_->rest.empty()) reader_->corrupt("bytes are left over");
}

}  // namespace ef::data

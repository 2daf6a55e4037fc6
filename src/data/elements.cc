// Checking, stacking and slicing elements.
#include <algorithm>

#include "core/thread_pool.h"
#include "data/dataset.h"

namespace ef::data {
namespace {

// A short piece is copied, so that it does not keep a large tensor alive.
Tensor piece_of(const Tensor& tensor, const Dims& dims, int64_t offset) {
  constexpr int64_t kWorthViewing = 256;
  int64_t size = dims.count(), width = size_of(tensor.dtype());
  if (size * width >= kWorthViewing) return tensor.view(dims, offset);
  Tensor piece = Tensor::empty(tensor.dtype(), dims);
  copy_elements(tensor.dtype(), piece.mutable_data(), tensor.data() + offset * width, size);
  return piece;
}

Element empty_batch(const Element& like, int64_t rows) {
  Element batch;
  for (const Tensor& component : like) batch.push_back(Tensor::empty(component.dtype(), Dims{rows} + component.dims()));
  return batch;
}

void set_row(const Element& batch, int64_t row, const Element& element) {
  if (element.size() != batch.size()) invalid("cannot batch elements with different numbers of components");
  for (int64_t i = 0; i < batch.size(); ++i) {
    const Tensor& part = element[i];
    if (part.dtype() != batch[i].dtype() || !std::ranges::equal(part.dims(), std::span(batch[i].dims()).subspan(1))) {
      invalid(
          "Cannot batch tensors with different shapes in component {}. First element had shape {} and element {} "
          "had shape {}.",
          i, batch[i].dims().from(1), row, part.dims());
    }
    copy_elements(part.dtype(), batch[i].mutable_data() + row * part.bytes(), part.data(), part.size());
  }
}

Element stacked(const std::vector<Element>& elements) {
  Element batch = empty_batch(elements[0], std::ssize(elements));
  parallel_for(std::ssize(elements), bytes_in(elements[0]) / 8, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) set_row(batch, row, elements[row]);
  });
  return batch;
}

// Large elements that have just been made are copied while they are in cache, and the next reuses their memory. That
// needs the batch before its size is sure.
bool is_worth_streaming(const Element& first, int64_t size) {
  constexpr int64_t kLarge = 16 << 10, kMostToRisk = 256 << 20;
  int64_t bytes = bytes_in(first);
  return bytes >= kLarge && size <= kMostToRisk / bytes && std::ranges::all_of(first, [](const Tensor& component) {
           return component.bytes() < kLarge || component.exclusive();
         });
}

int64_t stream_rows(Iterator& input, Element element, int64_t size, Element& batch) {
  batch = empty_batch(element, size);
  int64_t rows = 0;
  do {
    try {
      set_row(batch, rows++, element);
    } catch (const Error&) {
      take_elements(input, size - rows);  // the whole batch fails
      throw;
    }
    element.clear();
  } while (rows < size && input.next(element));
  if (rows < size) {
    batch = rows_between(batch, 0, rows);
    for (Tensor& component : batch) component = component.copy();
  }
  return rows;
}

}  // namespace

int64_t Iterator::next_batch(int64_t size, Element& batch) {
  Element first;
  if (!next(first)) return 0;
  if (is_worth_streaming(first, size)) return stream_rows(*this, std::move(first), size, batch);
  std::vector<Element> elements;
  elements.push_back(std::move(first));
  elements = take_elements(*this, size, std::move(elements));
  batch = stacked(elements);
  return std::ssize(elements);
}

int64_t bytes_in(const Element& element) {
  int64_t bytes = 0;
  for (const Tensor& component : element) bytes += component.bytes();
  return bytes;
}

void check_element(const Element& element, const DTypes& types, const Shapes& shapes) {
  if (element.size() != std::ssize(types))
    invalid("an element has {} components, but must have {}", element.size(), types.size());
  for (int64_t i = 0; i < element.size(); ++i) {
    if (element[i].dtype() == types[i] && element[i].dims().fits(shapes[i])) continue;
    invalid("component {} of an element is {} of shape {}, but must be {} of shape {}", i, element[i].dtype(),
            element[i].dims(), types[i], shapes[i]);
  }
}

const Tensor& sole_scalar(const Element& element, DType dtype, std::string_view what) {
  if (element.size() != 1 || element[0].dtype() != dtype || element[0].rank() != 0)
    invalid("{} must be one scalar of dtype {}", what, dtype);
  return element[0];
}

std::vector<Element> take_elements(Iterator& input, int64_t size, std::vector<Element> elements) {
  elements.reserve(std::min<int64_t>(size, 1024));
  for (Element element; std::ssize(elements) < size && input.next(element);) elements.push_back(std::move(element));
  return elements;
}

int64_t rows_of(const Element& batch) {
  if (batch.empty()) invalid("an element with no components has no rows");
  for (const Tensor& component : batch) {
    if (component.rank() == 0) invalid("cannot take rows of a scalar: each component must be at least 1-dimensional");
    if (component.dims()[0] != batch[0].dims()[0]) {
      invalid("all components must have the same size in the first dimension, but have shapes {} and {}",
              batch[0].dims(), component.dims());
    }
  }
  return batch[0].dims()[0];
}

Element row_of(const Element& batch, int64_t row) {
  Element element;
  for (const Tensor& component : batch) {
    int64_t size = component.size() / component.dims()[0];
    element.push_back(piece_of(component, component.dims().from(1), row * size));
  }
  return element;
}

Element rows_between(const Element& batch, int64_t begin, int64_t end) {
  Element rows;
  for (const Tensor& component : batch) {
    int64_t size = component.dims().from(1).count();
    rows.push_back(piece_of(component, component.dims().with(0, end - begin), begin * size));
  }
  return rows;
}

}  // namespace ef::data

#include "literal.h"

#include "arrays.h"
#include "core/allocator.h"
#include "core/scalar.h"
#include "loops/elementwise.h"

namespace ef::python {
namespace {

// A number of one kind can stand for any later kind, except String.
enum class Kind : uint8_t { None, Bool, Int, Float, Complex, String };

Kind kind_of_dtype(DType dtype) {
  if (kInteger.has(dtype)) return Kind::Int;
  if (kInexact.has(dtype)) return kFloat.has(dtype) ? Kind::Float : Kind::Complex;
  return dtype == DType::Bool ? Kind::Bool : dtype == DType::String ? Kind::String : Kind::None;
}

class Literal {
 public:
  // False on meeting a tensor.
  bool scan(PyObject* object, int64_t depth) {
    if (PyFloat_CheckExact(object)) {
      add(depth, Kind::Float).real = PyFloat_AS_DOUBLE(object);
    } else if (PyLong_Check(object)) {
      add_integer(object, depth);
    } else if (PyList_Check(object) || PyTuple_Check(object)) {
      return scan_sequence(object, depth);
    } else {
      return scan_other(object, depth);
    }
    return true;
  }

  bool fits(DType dtype) const {
    Kind wanted = kind_of_dtype(dtype);
    if (kind_ == Kind::None) return wanted != Kind::None;
    return kind_ == Kind::String || wanted == Kind::String ? kind_ == wanted : kind_ <= wanted;
  }

  DType natural_dtype() const {
    switch (kind_) {
      case Kind::Bool: return DType::Bool;
      case Kind::Int: return wide_ ? DType::Int64 : DType::Int32;
      case Kind::Complex: return DType::Complex128;
      case Kind::String: return DType::String;
      default: break;
    }
    if (first_float_ != DType::Invalid && first_float_ != DType::Float32) return first_float_;
    for (const Leaf& leaf : leaves_) {
      if (leaf.kind != Kind::Float || !std::isfinite(leaf.real) || std::isfinite(static_cast<float>(leaf.real)))
        continue;
      raise(PyExc_ValueError, "{} is out of range for float32; give a dtype", leaf.real);
    }
    return DType::Float32;
  }

  Tensor tensor(DType dtype) const {
    if (beyond_int64_ && kInteger.has(dtype) && dtype != DType::UInt64) {
      raise(PyExc_ValueError, "Can't convert Python sequence with out-of-range integer to Tensor.");
    }
    if (kHalves.has(dtype)) return loops::cast(tensor(DType::Float32), dtype);
    Tensor result = Tensor::empty(dtype, dims_);
    dispatch<(kPlain | kString) - kHalves>(dtype, [&]<class T>() {
      T* out = result.mutable_data<T>();
      for (const Leaf& leaf : leaves_) {
        if (leaf.kind == Kind::None) {
          const Tensor& part = parts_[leaf.integer];
          copy_elements(dtype, out, loops::cast(part, dtype).data(), part.size());
          out += part.size();
        } else if constexpr (!std::is_same_v<T, std::string>) {
          *out++ = leaf.kind == Kind::Float ? static_cast<T>(leaf.real) : static_cast<T>(leaf.integer);
        }
      }
    });
    return result;
  }

 private:
  // A plain number, or with Kind::None the index of one of the parts.
  struct Leaf {
    Kind kind;
    union {
      int64_t integer;
      double real;
    };
  };

  [[noreturn]] static void ragged() {
    raise(PyExc_ValueError, "Can't convert non-rectangular Python sequence to Tensor.");
  }

  void note_axis(int64_t depth, int64_t size) {
    if (depth == dims_.size() && rank_ == kUnknown) {
      if (depth == kMaxRank) raise(PyExc_ValueError, "Can't convert a Python sequence nested over {} deep", kMaxRank);
      dims_.push_back(size);
    }
    if (depth >= dims_.size() || dims_[depth] != size) ragged();
  }

  Leaf& add(int64_t rank, Kind kind) {
    if (rank_ == kUnknown) {
      rank_ = dims_.size();
      if (dims_.count() > 1 << 20) check_room(dims_.count(), 1);
    }
    if (rank != rank_) ragged();
    if (kind_ != Kind::None && (kind == Kind::String) != (kind_ == Kind::String)) {
      raise(PyExc_ValueError, "Can't convert Python sequence with mixed types to Tensor.");
    }
    if (kind == Kind::Float && first_float_ == DType::Invalid) first_float_ = DType::Float32;
    kind_ = std::max(kind_, kind);
    return leaves_.emplace_back(Leaf{kind});
  }

  void add_part(Tensor part, int64_t depth) {
    for (int64_t size : part.dims()) note_axis(depth++, size);
    if (kFloat.has(part.dtype()) && first_float_ == DType::Invalid) first_float_ = part.dtype();
    for (int64_t i = 0; kInteger.has(part.dtype()) && size_of(part.dtype()) >= 4 && !wide_ && i < part.size(); ++i) {
      wide_ = !std::in_range<int32_t>(part.int_at(i));
    }
    add(depth, kind_of_dtype(part.dtype())) = {Kind::None, {parts_.size()}};
    parts_.push_back(std::move(part));
  }

  void add_integer(PyObject* object, int64_t depth) {
    int overflow = 0;
    int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    wide_ |= overflow || !std::in_range<int32_t>(value);
    if (!overflow) return void(add(depth, PyBool_Check(object) ? Kind::Bool : Kind::Int).integer = value);
    beyond_int64_ = true;
    uint64_t bits = PyLong_AsUnsignedLongLong(object);
    if (PyErr_Occurred()) {
      PyErr_Clear();
      raise(PyExc_ValueError, "Can't convert Python sequence with out-of-range integer to Tensor.");
    }
    add_part(Tensor::scalar(bits), depth);
  }

  // A list can change while one of its items is being looked at.
  bool scan_sequence(PyObject* sequence, int64_t depth) {
    int64_t size = PySequence_Fast_GET_SIZE(sequence);
    note_axis(depth, size);
    if (size == 0 && rank_ == kUnknown) rank_ = dims_.size();
    if (size == 0 && rank_ != depth + 1) ragged();
    for (int64_t i = 0; i < size; ++i) {
      if (PySequence_Fast_GET_SIZE(sequence) != size) ragged();
      if (!scan(nb::borrow(PySequence_Fast_GET_ITEM(sequence, i)).ptr(), depth + 1)) return false;
    }
    return true;
  }

  bool scan_other(PyObject* object, int64_t depth) {
    if (is_text(object)) {
      add_part(Tensor::scalar(std::string(text_of(object))), depth);
    } else if (is_array(object) || is_array_scalar(object)) {
      add_part(from_array(object), depth);
    } else if (is_tensor(object) || is_variable(object) || nb::hasattr(object, "__tf_tensor__")) {
      return false;
    } else if (PyFloat_Check(object)) {
      add(depth, Kind::Float).real = PyFloat_AS_DOUBLE(object);
    } else if (PyComplex_Check(object)) {
      add_part(Tensor::scalar(Complex128(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object))), depth);
    } else if (nb::hasattr(object, "__array__")) {
      add_part(from_array(object), depth);
    } else if (PySequence_Check(object)) {
      return scan_sequence(checked(PySequence_Fast(object, "")).ptr(), depth);
    } else {
      raise(PyExc_ValueError, "Attempt to convert a value ({}) with an unsupported type ({}) to a Tensor.",
            brief(object), brief(reinterpret_cast<PyObject*>(Py_TYPE(object))));
    }
    return true;
  }

  Dims dims_;
  int64_t rank_ = kUnknown;  // known from the first leaf on
  Kind kind_ = Kind::None;
  DType first_float_ = DType::Invalid;
  bool wide_ = false, beyond_int64_ = false;
  SmallVector<Leaf, 16> leaves_;
  Tensors parts_;
};

}  // namespace

Tensor from_literal(nb::handle object, Hint hint) {
  Literal literal;
  if (!literal.scan(object.ptr(), 0)) return {};
  if (literal.fits(hint.dtype) &&
      !(hint.strength == Hint::Weak && hint.dtype == DType::Int32 && literal.natural_dtype() == DType::Int64)) {
    return literal.tensor(hint.dtype);
  }
  if (hint.strength == Hint::Required)
    raise(PyExc_TypeError, "Cannot convert {} to EagerTensor of dtype {}", brief(object), hint.dtype);
  return literal.tensor(literal.natural_dtype());
}

}  // namespace ef::python

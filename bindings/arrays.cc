#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <cstring>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "tensor.h"

namespace ef::python {
namespace {

PyArrayObject* as_array(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

constexpr std::pair<DType, int> kTypeNumbers[] = {
    {DType::Float32, NPY_FLOAT32},     {DType::Float64, NPY_FLOAT64},
    {DType::Int32, NPY_INT32},         {DType::Int64, NPY_INT64},
    {DType::Bool, NPY_BOOL},           {DType::UInt8, NPY_UINT8},
    {DType::Int8, NPY_INT8},           {DType::Int16, NPY_INT16},
    {DType::UInt16, NPY_UINT16},       {DType::UInt32, NPY_UINT32},
    {DType::UInt64, NPY_UINT64},       {DType::Float16, NPY_FLOAT16},
    {DType::Complex64, NPY_COMPLEX64}, {DType::Complex128, NPY_COMPLEX128},
    {DType::String, NPY_OBJECT},       {DType::Int64, NPY_LONGLONG},
    {DType::UInt64, NPY_ULONGLONG},    {DType::String, NPY_STRING},
    {DType::String, NPY_UNICODE},      {DType::String, NPY_VSTRING}};

DType dtype_of_array(PyArrayObject* array) {
  for (auto [dtype, number] : kTypeNumbers) {
    if (number == PyArray_TYPE(array)) return dtype;
  }
  if (std::string_view(PyArray_DESCR(array)->typeobj->tp_name).ends_with(".bfloat16")) return DType::BFloat16;
  raise(PyExc_ValueError, "Failed to convert a NumPy array to a Tensor (Unsupported numpy type {})",
        brief(reinterpret_cast<PyObject*>(PyArray_DESCR(array))));
}

// A new reference.
PyArray_Descr* descriptor_of(DType dtype) {
  for (auto [own, number] : kTypeNumbers) {
    if (own == dtype) return PyArray_DescrFromType(number);
  }
  if (dtype != DType::BFloat16) invalid("a tensor of dtype {} cannot be converted to a NumPy array", dtype);
  return PyArray_DescrFromTypeObject(imported<"ml_dtypes", "bfloat16">().ptr());
}

// A read-only flag is not enough, since another view may be writable.
bool is_immutable(PyArrayObject* array) {
  PyObject* base = PyArray_BASE(array);
  while (base && PyArray_Check(base)) base = PyArray_BASE(as_array(base));
  return base && (PyBytes_CheckExact(base) || is_tensor(base));
}

Tensor strings_from(PyArrayObject* array, const Dims& dims) {
  nb::object objects = checked(PyArray_FROM_OTF(reinterpret_cast<PyObject*>(array), NPY_OBJECT, NPY_ARRAY_CARRAY_RO));
  Tensor tensor = Tensor::empty(DType::String, dims);
  auto** items = static_cast<PyObject**>(PyArray_DATA(as_array(objects)));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (!items[i] || !is_text(items[i])) {
      raise(PyExc_ValueError, "Failed to convert a NumPy array to a Tensor (Unsupported object type {})",
            items[i] ? Py_TYPE(items[i])->tp_name : "NULL");
    }
    tensor.mutable_data<std::string>()[i] = text_of(items[i]);
  }
  return tensor;
}

void copy_bytes(void* to, const void* from, int64_t bytes) {
  parallel_for(bytes / 4 + 1, 1, [&](int64_t begin, int64_t end) {
    std::memcpy(static_cast<char*>(to) + 4 * begin, static_cast<const char*>(from) + 4 * begin,
                std::min(4 * end, bytes) - 4 * begin);
  });
}

nb::object new_array(const Tensor& tensor, const void* elements) {
  return checked(PyArray_NewFromDescr(&PyArray_Type, descriptor_of(tensor.dtype()), static_cast<int>(tensor.rank()),
                                      tensor.dims().data(), nullptr, const_cast<void*>(elements), 0, nullptr));
}

nb::object to_bytes(const std::string& text) {
  return checked(PyBytes_FromStringAndSize(text.data(), std::ssize(text)));
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_array(nb::handle object) { return PyArray_Check(object.ptr()); }

bool is_array_scalar(nb::handle object) { return PyArray_IsScalar(object.ptr(), Generic); }

Tensor from_array(nb::handle array_like) {
  nb::object held = is_array(array_like) ? nb::borrow(array_like) : checked(PyArray_FROM_O(array_like.ptr()));
  PyArrayObject* array = as_array(held);
  DType dtype = dtype_of_array(array);
  Dims dims(std::span<const int64_t>(PyArray_DIMS(array), PyArray_NDIM(array)));
  if (dtype == DType::String) return strings_from(array, dims);
  bool plain = PyArray_ISCARRAY_RO(array);
  if (plain && dtype != DType::Bool && is_immutable(array))
    return Tensor::foreign(dtype, dims, PyArray_DATA(array), keep_alive(held));
  Tensor tensor = Tensor::empty(dtype, dims);
  if (plain) {
    copy_bytes(tensor.mutable_data(), PyArray_DATA(array), tensor.bytes());
  } else {
    nb::object target = new_array(tensor, tensor.data());
    PyArray_ENABLEFLAGS(as_array(target), NPY_ARRAY_WRITEABLE);
    if (PyArray_CopyInto(as_array(target), array) < 0) throw nb::python_error();
  }
  tensor.normalize_bools();
  return tensor;
}

void describe_array(nb::handle object, std::string& description) {
  PyArrayObject* array = as_array(object);
  description += static_cast<char>(dtype_of_array(array));
  description += static_cast<char>(PyArray_NDIM(array));
  description.append(reinterpret_cast<const char*>(PyArray_DIMS(array)), PyArray_NDIM(array) * sizeof(npy_intp));
}

nb::object to_array(nb::handle owner, const Tensor& tensor, bool shared) {
  if (shared && kPlain.has(tensor.dtype())) {
    nb::object view = new_array(tensor, tensor.data());
    if (PyArray_SetBaseObject(as_array(view), owner.inc_ref().ptr()) < 0) throw nb::python_error();
    return view;
  }
  nb::object array = new_array(tensor, nullptr);
  void* elements = PyArray_DATA(as_array(array));
  if (tensor.dtype() != DType::String) {
    copy_bytes(elements, tensor.data(), tensor.bytes());
    return array;
  }
  for (int64_t i = 0; i < tensor.size(); ++i) {
    Py_XSETREF(static_cast<PyObject**>(elements)[i], to_bytes(tensor.data<std::string>()[i]).release().ptr());
  }
  return array;
}

nb::object to_numpy(const Tensor& tensor) {
  if (tensor.rank() > 0) return to_array({}, tensor, false);
  if (tensor.dtype() == DType::String) return to_bytes(*tensor.data<std::string>());
  nb::object descriptor = nb::steal(reinterpret_cast<PyObject*>(descriptor_of(tensor.dtype())));
  return checked(PyArray_Scalar(tensor.mutable_data(), reinterpret_cast<PyArray_Descr*>(descriptor.ptr()), nullptr));
}

}  // namespace ef::python

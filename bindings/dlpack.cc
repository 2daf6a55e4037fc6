// Exchange through DLPack. Whoever is on the other side can write to the memory, so such tensors count as foreign, and
// weights are never shared.
#include <dlpack/dlpack.h>

#include "convert.h"
#include "loops/copy.h"

namespace ef::python {
namespace {

constexpr uint8_t kBoolCode = 6;  // newer than the header
constexpr const char *kFresh = "dltensor", *kUsed = "used_dltensor";

DLDataType describe(DType dtype) {
  auto bits = static_cast<uint8_t>(8 * size_of(dtype));
  if (dtype == DType::Bool) return {kBoolCode, bits, 1};
  if (dtype == DType::BFloat16) return {kDLBfloat, bits, 1};
  if (kInteger.has(dtype)) return {static_cast<uint8_t>(kSigned.has(dtype) ? kDLInt : kDLUInt), bits, 1};
  return {static_cast<uint8_t>(kFloat.has(dtype) ? kDLFloat : kDLComplex), bits, 1};
}

DType dtype_of_pack(DLDataType type) {
  for (int number = 1; number < kDTypeCount; ++number) {
    auto dtype = static_cast<DType>(number);
    if (kPlain.has(dtype) && describe(dtype).code == type.code && describe(dtype).bits == type.bits && type.lanes == 1)
      return dtype;
  }
  invalid("DLPack type code {} with {} bits has no dtype", type.code, type.bits);
}

struct Exported {
  DLManagedTensor managed;
  Tensor tensor;
  Ints sizes, strides;
};

nb::object to_dlpack(const Value& value, bool copy) {
  if (value.symbolic() || !kPlain.has(value.dtype())) invalid("only eager tensors of numbers can go through DLPack");
  Tensor tensor = copy || value.tensor.is_weights() ? value.tensor.copy() : value.tensor;
  tensor.mark_as_foreign();
  auto* exported = new Exported{{}, tensor, tensor.dims(), tensor.dims().strides()};
  exported->managed = {{tensor.mutable_data(),
                        {kDLCPU, 0},
                        static_cast<int>(tensor.rank()),
                        describe(tensor.dtype()),
                        exported->sizes.data(),
                        exported->strides.data(),
                        0},
                       exported,
                       [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); }};
  return checked(PyCapsule_New(&exported->managed, kFresh, [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, kFresh)) return;
    auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, kFresh));
    managed->deleter(managed);
  }));
}

Value from_dlpack(nb::handle capsule) {
  if (!PyCapsule_IsValid(capsule.ptr(), kFresh)) invalid("expected a DLPack capsule that has not been consumed yet");
  auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), kFresh));
  const DLTensor& pack = managed->dl_tensor;
  if (pack.device.device_type != kDLCPU) fail(Code::Unimplemented, "evenflow lacks DLPack devices other than the CPU");
  DType dtype = dtype_of_pack(pack.dtype);
  loops::Region region(Dims(std::span<const int64_t>(pack.shape, pack.ndim)));
  if (pack.strides) region.strides = Ints(std::span<const int64_t>(pack.strides, pack.ndim));
  const char* elements = static_cast<const char*>(pack.data) + pack.byte_offset;
  if (reinterpret_cast<uintptr_t>(elements) % std::min<int64_t>(size_of(dtype), 8))
    invalid("the DLPack tensor is not aligned");

  PyCapsule_SetName(capsule.ptr(), kUsed);
  nb::capsule owner(managed, [](void* taken) noexcept {
    auto* self = static_cast<DLManagedTensor*>(taken);
    if (self->deleter) self->deleter(self);
  });
  Tensor shared = Tensor::foreign(dtype, region.dims, elements, keep_alive(owner));
  if (region.contiguous() && dtype != DType::Bool) return shared;
  Tensor copied = Tensor::empty(dtype, region.dims);
  loops::copy_region(copied, loops::Region(region.dims), shared, region);
  copied.normalize_bools();
  return copied;
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("to_dlpack", to_dlpack);
  module.def("from_dlpack", from_dlpack);
}

}  // namespace ef::python

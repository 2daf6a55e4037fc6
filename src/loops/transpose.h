#pragma once

#include <cstdint>

namespace ef::loops {

// to[row * to_stride + column] = from[column * from_stride + row], in registers, for elements of `width` bytes. False,
// with nothing done, if the shape or the width does not suit them.
bool transpose_block(int64_t width, void* to, int64_t to_stride, const void* from, int64_t from_stride, int64_t rows,
                     int64_t columns);

}  // namespace ef::loops

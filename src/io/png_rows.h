// The commonest kinds of PNG, at twice the speed of libpng, most of whose time goes to zlib.
#pragma once

#include "core/tensor.h"

namespace ef::io {

// Fills a uint8 image from the chunks of a PNG that is not interlaced and has just its samples, from the first IDAT on.
// False if anything is amiss, which libpng is then left to judge.
bool read_plain_rows(const Tensor& image, std::string_view chunks);

}  // namespace ef::io

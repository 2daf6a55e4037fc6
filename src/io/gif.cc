#include <gif_lib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "core/error.h"
#include "core/host.h"
#include "io/codec.h"

namespace ef::io {
namespace {

[[noreturn]] void refuse(int code) {
  const char* cause = GifErrorString(code);
  invalid("Invalid GIF data: {}", cause ? cause : "it is corrupt");
}

int read_bytes(GifFileType* gif, GifByteType* to, int wanted) {
  auto& rest = *static_cast<std::string_view*>(gif->UserData);
  if (rest.empty() && wanted == 1) rest = ";";  // some programs leave out the mark that ends the file
  size_t count = rest.copy(reinterpret_cast<char*>(to), wanted);
  rest.remove_prefix(count);
  return static_cast<int>(count);
}

// As in TensorFlow, a frame is always drawn over the one before, whatever disposal the file asks for.
void draw(uint8_t* canvas, int64_t height, int64_t width, GifFileType& gif, int index) {
  const SavedImage& frame = gif.SavedImages[index];
  const GifImageDesc& place = frame.ImageDesc;
  const ColorMapObject* palette = place.ColorMap ? place.ColorMap : gif.SColorMap;
  if (!palette) refuse(D_GIF_ERR_NO_COLOR_MAP);
  GraphicsControlBlock control;
  DGifSavedExtensionToGCB(&gif, index, &control);
  for (int64_t y = 0; y < std::min<int64_t>(place.Height, height - place.Top); ++y) {
    for (int64_t x = 0; x < std::min<int64_t>(place.Width, width - place.Left); ++x) {
      int colour = frame.RasterBits[y * place.Width + x];
      if (colour == control.TransparentColor) continue;
      if (colour >= palette->ColorCount)
        invalid("Invalid GIF data: it uses colour {} of {}", colour, palette->ColorCount);
      std::memcpy(canvas + ((place.Top + y) * width + place.Left + x) * 3, &palette->Colors[colour], 3);
    }
  }
}

}  // namespace

Tensor decode_gif(std::string_view bytes, bool first_frame_only) {
  std::string_view rest = bytes;
  int code = 0;
  auto close = [](GifFileType* open) { DGifCloseFile(open, nullptr); };
  std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&rest, read_bytes, &code));
  if (!gif) refuse(code);
  before_long_work();
  if (DGifSlurp(gif.get()) != GIF_OK) refuse(gif->Error);
  // As in TensorFlow, the largest frame gives the size, and the screen that the file declares does not.
  int64_t height = 0, width = 0, frames = first_frame_only ? 1 : gif->ImageCount;
  for (const SavedImage& frame : std::span(gif->SavedImages, gif->ImageCount)) {
    height = std::max<int64_t>(height, frame.ImageDesc.Height);
    width = std::max<int64_t>(width, frame.ImageDesc.Width);
  }
  check_image_size(height, width, bytes, frames);
  Tensor images = Tensor::zeros(DType::UInt8, {frames, height, width, 3});
  int64_t frame_bytes = height * width * 3;
  for (int index = 0; index < frames; ++index) {
    check_interrupt();
    uint8_t* canvas = images.mutable_data<uint8_t>() + index * frame_bytes;
    if (index > 0) std::memcpy(canvas, canvas - frame_bytes, frame_bytes);
    draw(canvas, height, width, *gif, index);
  }
  return images;
}

}  // namespace ef::io

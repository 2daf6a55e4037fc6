"""Image files. Where `channels` is 0, the file decides."""

from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.image._colour import convert_image_dtype


def decode_image(
    contents: TensorLike,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """A JPEG, PNG, BMP or GIF, scaled to `dtype`. A GIF gives all its frames, or without expanding, the first."""
    if dtypes.as_dtype(dtype) in (dtypes.uint8, dtypes.uint16, dtypes.float32):
        return ops.DecodeImage(contents, channels, dtype, expand_animations, name)
    return convert_image_dtype(ops.DecodeImage(contents, channels, dtypes.uint16, expand_animations, name), dtype)


def decode_jpeg(
    contents: TensorLike,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """A JPEG as uint8, shrunk by a `ratio` of 1, 2, 4 or 8. `dct_method` may be "INTEGER_ACCURATE"."""
    return ops.DecodeJpeg(
        contents, channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method, name
    )


def decode_and_crop_jpeg(
    contents: TensorLike,
    crop_window: TensorLike,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """`decode_jpeg` of only the window [top, left, height, width]."""
    options = channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    return ops.DecodeAndCropJpeg(contents, crop_window, *options, name)


def decode_png(contents: TensorLike, channels: int = 0, dtype: Any = dtypes.uint8, name: str | None = None) -> Tensor:
    """A PNG as uint8 or uint16."""
    return ops.DecodePng(contents, channels, dtype, name)


def decode_gif(contents: TensorLike, name: str | None = None) -> Tensor:
    """A GIF as [frames, height, width, 3]."""
    return ops.DecodeGif(contents, name)


def decode_bmp(contents: TensorLike, channels: int = 0, name: str | None = None) -> Tensor:
    """An uncompressed BMP as uint8."""
    return ops.DecodeBmp(contents, channels, name)


def extract_jpeg_shape(contents: TensorLike, output_type: Any = dtypes.int32, name: str | None = None) -> Tensor:
    """The height, width and channels of a JPEG, from its header alone."""
    return ops.ExtractJpegShape(contents, output_type, name)


def is_jpeg(contents: TensorLike, name: str | None = None) -> Tensor:
    """Whether the bytes start as a JPEG does."""
    return ops.Equal(ops.Substr(contents, 0, 3), b"\xff\xd8\xff", name=name)


def encode_jpeg(
    image: TensorLike,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
    name: str | None = None,
) -> Tensor:
    """The JPEG for a uint8 image of 1 or 3 channels."""
    options = format, quality, progressive, optimize_size, chroma_downsampling
    return ops.EncodeJpeg(image, *options, density_unit, x_density, y_density, xmp_metadata, name)


def encode_png(image: TensorLike, compression: int = -1, name: str | None = None) -> Tensor:
    """The PNG for each uint8 or uint16 image, of 1 to 4 channels. `compression` is zlib's level.

    >>> decode_png(encode_png([[[1], [2]]])).numpy().tolist()
    [[[1], [2]]]
    """
    return ops.EncodePng(image, compression, name)


def adjust_jpeg_quality(
    image: TensorLike, jpeg_quality: TensorLike, dct_method: str = "", name: str | None = None
) -> Tensor:
    """The image as it would be after being saved as a JPEG of this quality, from 0 to 100."""
    original = convert_to_tensor(image)
    encoded = ops.EncodeJpegVariableQuality(convert_image_dtype(original, dtypes.uint8, True), jpeg_quality)
    decoded = ops.DecodeJpeg(encoded, original.shape[-1], dct_method=dct_method, name=name)
    return convert_image_dtype(decoded, original.dtype, True)

import struct

import evenflow as tf
import numpy as np
import pytest
from op_table import DTYPE, invalid, op_table, rand
from oracle import agree, assert_close, tensorflow
from pictures import bmp, gif, picture, png

BYTES = ["uint8"]
PHOTO, SMALL, GREY = picture(375, 500), picture(37, 51), picture(20, 9, 1)
LARGE_JPEG, JPEG, GREY_JPEG = (tf.io.encode_jpeg(each).numpy() for each in (PHOTO, SMALL, GREY))
PROGRESSIVE = tf.io.encode_jpeg(SMALL, progressive=True).numpy()
PNG, STILL = tf.io.encode_png(SMALL).numpy(), gif((0, 0, 5, 6, None))
MOVIE = gif((0, 0, 5, 6, 1), (1, 2, 2, 2, None), (3, 3, 4, 6, 2))


def resized(jpeg, height, width):
    at = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:at] + struct.pack(">HH", height, width) + jpeg[at + 4 :]


def in_inks(adobe):
    """A four-channel JPEG, each of whose scans is that of the grey one."""
    frame, scan = GREY_JPEG.index(b"\xff\xc0"), GREY_JPEG.index(b"\xff\xda")
    channels = b"".join(bytes([i, 0x11, 0]) for i in range(1, 5))
    header = b"\xff\xc0\0\x14" + GREY_JPEG[frame + 4 : frame + 9] + b"\4" + channels + GREY_JPEG[frame + 13 : scan]
    scans = b"".join(GREY_JPEG[scan : scan + 5] + bytes([i]) + GREY_JPEG[scan + 6 : -2] for i in range(1, 5))
    marker = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\2" if adobe else b""
    return GREY_JPEG[:frame] + marker + header + scans + b"\xff\xd9"


# fmt: off
test_decode_jpeg = op_table("DecodeJpeg", None, dtypes=BYTES, large=(LARGE_JPEG,), cases={
    "colour":       (JPEG,),
    "to grey":      (JPEG, {"channels": 1}),
    "from grey":    (GREY_JPEG, {"channels": 3}),
    "progressive":  (PROGRESSIVE,),
    "accurate":     (JPEG, {"dct_method": "INTEGER_ACCURATE", "fancy_upscaling": False}),
    "half":         (JPEG, {"ratio": 2}),
    "eighth":       (JPEG, {"ratio": 8}),
    "cmyk":         (in_inks(False),),
    "ycck":         (in_inks(True), {"channels": 3}),
    "png":          (PNG, {"channels": 1}),
    "gif":          (STILL,),
    "part is kept": (JPEG[:-150], {"acceptable_fraction": 0.1}),
    "truncated":    (JPEG[:-150], invalid("Premature end")),
    "header only":  (JPEG[:100], invalid("Invalid JPEG data")),
    "huge":         (resized(JPEG, 65000, 65000), invalid("too large")),
    "hollow":       (resized(JPEG, 12000, 12000), invalid("cannot hold", oracle=False)),
    "animated":     (MOVIE, invalid("Got 3 frames")),
    "alpha":        (JPEG, {"channels": 4}, invalid("does not support 4 channels")),
    "ratio":        (JPEG, {"ratio": 3}, invalid("1, 2, 4 or 8")),
    "empty":        (b"", invalid("Input is empty")),
    "text":         (b"<html>", invalid("Unknown image file format")),
})

test_decode_and_crop_jpeg = op_table(
    "DecodeAndCropJpeg", None, dtypes=BYTES, large=(LARGE_JPEG, [50, 70, 224, 224]), cases={
    "inside":      (JPEG, [5, 19, 20, 13]),
    "whole":       (JPEG, [0, 0, 37, 51]),
    "last pixel":  (PROGRESSIVE, [36, 50, 1, 1]),
    "shrunk":      (JPEG, [1, 9, 7, 8], {"ratio": 2, "channels": 1}),
    "cmyk":        (in_inks(True), [3, 2, 9, 5]),
    "outside":     (JPEG, [30, 0, 8, 1], invalid("is not within")),
    "overflowing": (JPEG, [1, 0, 2**31 - 1, 1], invalid("is not within", oracle=False)),
    "no pixels":   (JPEG, [0, 0, 0, 1], invalid("is not within")),
})

test_extract_jpeg_shape = op_table("ExtractJpegShape", None, dtypes=BYTES, large=(LARGE_JPEG,), cases={
    "colour": (JPEG,),
    "cmyk":   (in_inks(True), {"output_type": "int64"}),
    "png":    (PNG, invalid("Invalid JPEG data")),
})

test_decode_png = op_table(
    "DecodePng", None, dtypes=["uint8", "uint16"], large=(tf.io.encode_png(PHOTO).numpy(),), cases={
    "colour":    (PNG, {"dtype": DTYPE}),
    "jpeg":      (JPEG, {"dtype": DTYPE}),
    "truncated": (PNG[:-30], invalid("truncated")),
    "corrupt":   (PNG[:99] + b"xx" + PNG[101:], invalid("Invalid PNG data")),
    "huge":      (png(2, 8, (10**5, 10**5)), invalid("too large")),
    "few rows":  (png(2, 8, (8, 5000)), invalid("Invalid PNG data")),
    "two":       (PNG, {"channels": 2}, invalid("0, 1, 3 or 4")),
})

test_decode_gif = op_table("DecodeGif", None, dtypes=BYTES, large=(gif(*[(0, 0, 100, 100, 1)] * 9),), cases={
    "animated":  (MOVIE,),
    "offset":    (gif((2, 1, 3, 3, None)),),
    "png":       (png(0, 8),),
    "no end":    (STILL[:-1],),
    "truncated": (STILL[:-12], invalid("Invalid GIF data", oracle=False)),
    "no frames": (gif(), invalid("Invalid GIF data")),
})

test_decode_bmp = op_table("DecodeBmp", None, dtypes=BYTES, large=(bmp(375, 500, 3),), cases={
    "colour":     (bmp(4, 5, 3),),
    "top first":  (bmp(-4, 5, 4),),
    "grey":       (bmp(4, 5, 1),),
    "add alpha":  (bmp(4, 5, 3), {"channels": 4}),
    "drop alpha": (bmp(4, 5, 4), {"channels": 3}),
    "from grey":  (bmp(4, 5, 1), {"channels": 4}),
    "to grey":    (bmp(4, 5, 3), {"channels": 1}, invalid("1 channel")),
    "truncated":  (bmp(4, 5, 3)[:-9], invalid("but needs")),
    "16 bits":    (bmp(4, 5, 2), invalid("8, 24 or 32")),
})

test_decode_image = op_table(
    "DecodeImage", None, dtypes=["uint8", "uint16", "float32"], large=(LARGE_JPEG, {"dtype": "float32"}), cases={
    "jpeg":        (JPEG, {"dtype": DTYPE}),
    "png":         (png(6, 16), {"dtype": DTYPE, "channels": 3}),
    "bmp":         (bmp(4, 5, 3), {"dtype": DTYPE}),
    "gif":         (MOVIE, {"dtype": DTYPE}),
    "first frame": (MOVIE, {"dtype": DTYPE, "expand_animations": False}),
    "grey gif":    (STILL, {"channels": 1}, invalid("0 or 3")),
})

test_encode_jpeg = op_table("EncodeJpeg", None, dtypes=BYTES, large=(PHOTO,), cases={
    "colour":      (SMALL,),
    "grey":        (GREY, {"format": "grayscale", "quality": 0, "optimize_size": True}),
    "progressive": (SMALL, {"progressive": True, "chroma_downsampling": False}),
    "metadata":    (SMALL, {"density_unit": "cm", "x_density": 7, "y_density": 9, "xmp_metadata": "<x/>"}),
    "alpha":       (rand(2, 2, 4), invalid("1 or 3 channels")),
    "not grey":    (SMALL, {"format": "grayscale"}, invalid("must have shape")),
    "quality":     (SMALL, {"quality": 101}, invalid("[0, 100]")),
    "too wide":    (rand(1, 70000, 1), invalid("at most 65500", oracle=False)),
})

test_encode_jpeg_variable_quality = op_table("EncodeJpegVariableQuality", None, dtypes=BYTES, large=(PHOTO, 80), cases={
    "colour":   (SMALL, 30),
    "negative": (SMALL, -1, invalid("[0, 100]")),
})

test_encode_png = op_table("EncodePng", None, dtypes=["uint8", "uint16"], large=(PHOTO,), cases={
    "colour":    (rand(5, 4, 3, high=256),),
    "batch":     (rand(2, 3, 4, 5, 2), {"compression": 0}),
    "five":      (rand(2, 2, 5), invalid("1 to 4 channels")),
    "no pixels": (rand(0, 2, 3), invalid("must have pixels", oracle=False)),
})
# fmt: on


@pytest.mark.parametrize(
    ("colour", "depths"), {0: [1, 2, 4, 8, 16], 2: [8, 16], 3: [1, 4, 8], 4: [8, 16], 6: [8, 16]}.items()
)
def test_every_kind_of_png(colour, depths):
    for depth in depths:
        for options in [{}, {"interlaced": True}, {"keyed": colour < 4}]:
            for channels, dtype in [
                (0, "uint8"),
                (1, "uint8"),
                (3, "uint8"),
                (4, "uint8"),
                (1, "uint16"),
                (4, "uint16"),
            ]:
                file = png(colour, depth, **options)
                ours, theirs = (module.io.decode_png(file, channels, dtype).numpy() for module in (tf, tensorflow()))
                if channels == 4 and depth < 8 and not options.get("keyed"):
                    theirs[..., 3] = np.iinfo(dtype).max  # TensorFlow makes these nearly transparent
                np.testing.assert_array_equal(ours, theirs, f"{depth} {options} {channels} {dtype}", strict=True)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_png_gives_back_its_pixels(channels):
    for image in picture(90, 70, channels), picture(90, 70, channels) // 64, picture(1, 1, channels):
        assert_close(tf.io.decode_png(tf.io.encode_png(image)), image)


def test_a_truncated_jpeg_can_be_recovered():
    recovered = tf.io.decode_jpeg(LARGE_JPEG[:20000], try_recover_truncated=True)
    assert recovered.shape == PHOTO.shape
    assert_close(recovered[:32], tf.io.decode_jpeg(LARGE_JPEG)[:32])


def test_a_jpeg_of_endless_scans_is_refused():
    last_scan = PROGRESSIVE[PROGRESSIVE.rindex(b"\xff\xda") : -2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than 500 scans"):
        tf.io.decode_jpeg(PROGRESSIVE[:-2] + last_scan * 1000 + b"\xff\xd9")


@pytest.mark.parametrize("file", [JPEG, PROGRESSIVE, png(3, 4, interlaced=True), MOVIE, bmp(4, 5, 3)], ids=range(5))
def test_damaged_files_are_refused_or_decoded(file):
    rng, refused = np.random.default_rng(0), 0
    for attempt in range(300):
        damaged = np.frombuffer(file, np.uint8)[: rng.integers(1, len(file)) if attempt % 3 == 0 else None].copy()
        damaged[rng.integers(len(damaged), size=2)] = rng.integers(256, size=2)
        try:
            tf.io.decode_image(damaged.tobytes(), 3)
        except tf.errors.InvalidArgumentError:
            refused += 1
    assert refused >= 90


def test_the_python_functions():
    def program(tf):
        tf.random.set_seed(1)
        return [
            tf.io.decode_image(PNG, 1, tf.float16),
            tf.image.decode_and_crop_jpeg(tf.io.encode_jpeg(SMALL, quality=50), [1, 2, 3, 4]),
            [tf.io.is_jpeg(each) for each in (JPEG, PNG)],
            tf.image.adjust_jpeg_quality(SMALL / np.float32(255), 20),
            tf.image.stateless_random_jpeg_quality(GREY, 10, 90, [1, 2]),
        ]

    agree(program)
    agree(lambda tf: (tf.random.set_seed(1), tf.image.random_jpeg_quality(SMALL, 10, 90, seed=2)), traced=False)

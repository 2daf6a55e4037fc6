"""Image files of kinds that the encoders do not write, for the tests of the decoders."""

import struct
import zlib

import numpy as np


def picture(height, width, channels=3, dtype=np.uint8):
    """Smooth waves with a little noise, which compress as a photograph does."""
    y, x, c = np.indices([height, width, channels])
    noise = np.random.default_rng(0).random(x.shape)
    return ((0.45 + 0.45 * np.sin(x / 7 + c) * np.cos(y / 11 - c) + 0.08 * noise) * np.iinfo(dtype).max).astype(dtype)


def png(colour, depth, size=(8, 8), interlaced=False, keyed=False):
    """Random pixels. Only an 8 x 8 image has the right number."""

    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    rng, samples = np.random.default_rng(1), {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour]
    widths = [1, 1, 2, 2, 2, 4, 4, 4, 4, 4, 4, 8, 8, 8, 8] if interlaced else [8] * 8
    rows = [bytes([row % 5]) + rng.bytes(-(-width * samples * depth // 8)) for row, width in enumerate(widths)]
    chunks = [chunk(b"IHDR", struct.pack(">IIBBBBB", *size, depth, colour, 0, 0, interlaced))]
    chunks += [chunk(b"PLTE", rng.bytes(3 << depth))] if colour == 3 else []
    chunks += [chunk(b"tRNS", b"\0\1" * samples)] if keyed else []
    data = zlib.compress(b"".join(rows))
    return b"".join(
        [b"\x89PNG\r\n\x1a\n", *chunks, chunk(b"IDAT", data[:9]), chunk(b"IDAT", data[9:]), chunk(b"IEND", b"")]
    )


def gif(*frames):
    """Each frame is (top, left, height, width, transparent colour or None), of random colours out of 128."""
    rng = np.random.default_rng(2)
    parts = [b"GIF89a", struct.pack("<HHBBB", 50, 50, 0x86, 0, 0), rng.bytes(3 * 128)]
    for top, left, height, width, clear in frames:
        parts.append(struct.pack("<BBBBHBB", 0x21, 0xF9, 4, clear is not None, 0, clear or 0, 0))
        parts.append(struct.pack("<BHHHHBB", 0x2C, left, top, width, height, 0, 7))
        # Resetting the dictionary before each row keeps every code one byte long.
        parts += [bytes([width + 1, 128, *rng.integers(4, size=width)]) for _ in range(height)]
        parts.append(b"\x01\x81\x00")
    return b"".join([*parts, b";"])


def bmp(height, width, channels):
    pixels = np.random.default_rng(3).bytes(abs(height) * -(-width * channels // 4) * 4)
    header = struct.pack("<IIIIiiHH", 54 + len(pixels), 0, 54, 40, width, height, 1, 8 * channels)
    return b"BM" + header + bytes(24) + pixels

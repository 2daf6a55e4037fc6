"""NumPy references for ops that slide a window, shared by their tables."""

import numpy as np


def window(strides=1, padding="VALID", rank=4, **others):
    """An op's attributes. A tuple gives the spatial entries of a list, and a number all of them."""
    first = others.get("data_format", "").startswith("NC")

    def full(value):
        spatial = [value] * (rank - 2) if isinstance(value, int) else list(value)
        return [1, 1, *spatial] if first else [1, *spatial, 1]

    lists = {name: full(others.pop(name)) for name in ("ksize", "dilations", "rates") if name in others}
    if not isinstance(padding, str):
        pairs = [(0, 0), (0, 0), *padding] if first else [(0, 0), *padding, (0, 0)]
        padding, others["explicit_paddings"] = "EXPLICIT", [amount for pair in pairs for amount in pair]
    return {"strides": full(strides), "padding": padding, **lists, **others}


class Window:
    """Which pixels each output of an image of this shape reads."""

    def __init__(self, shape, taps, strides, padding, dilations=None, explicit_paddings=(), data_format="NHWC"):
        rank, self.first = len(shape), data_format.startswith("NC")
        spatial = slice(2, None) if self.first else slice(1, -1)
        sizes, pairs = shape[spatial], np.reshape(explicit_paddings or [0] * 2 * rank, (rank, 2))[spatial]
        self.batch, self.channels, self.sizes = int(shape[0]), int(shape[1 if self.first else -1]), tuple(sizes)
        taps = taps[spatial] if len(taps) == rank else taps
        pixel, inside = np.zeros((1, 1), int), np.ones((1, 1), bool)
        self.outputs = ()
        for size, count, step, gap, (before, after) in zip(
            sizes, taps, strides[spatial], (dilations or [1] * rank)[spatial], pairs, strict=True
        ):
            reach = (count - 1) * gap + 1
            outputs = -(-size // step) if padding == "SAME" else (size + before + after - reach) // step + 1
            if padding == "SAME":
                before = max((outputs - 1) * step + reach - size, 0) // 2
            at = (np.arange(outputs)[:, None] * step - before + np.arange(count) * gap)[None, :, None, :]
            grown = (len(pixel) * outputs, pixel.shape[1] * count)
            pixel = (pixel[:, None, :, None] * size + at).reshape(grown)
            inside = (inside[:, None, :, None] & (at >= 0) & (at < size)).reshape(grown)
            self.outputs += (outputs,)
        self.pixel_count = int(np.prod(sizes))
        # [output, tap]; padding is one more pixel after the last.
        self.pixels, self.inside = np.where(inside, pixel, self.pixel_count), inside

    def flat(self, image):
        """[batch, pixel, channel]"""
        image = np.moveaxis(image, 1, -1) if self.first else image
        return image.reshape(len(image), int(np.prod(image.shape[1:-1])), image.shape[-1])

    def shaped(self, flat, sizes=None):
        image = flat.reshape(len(flat), *(sizes or self.outputs), flat.shape[-1])
        return np.moveaxis(image, -1, 1) if self.first else image

    def shape_with(self, channels):
        return self.shaped(np.empty((self.batch, len(self.pixels), channels), bool)).shape

    def patches(self, image, border=0):
        """[batch, output, tap, channel]"""
        return np.pad(self.flat(image).astype(float), [(0, 0), (0, 1), (0, 0)], constant_values=border)[:, self.pixels]

    def summed_back(self, patches):
        """The transpose of `patches`."""
        flat = np.zeros((self.batch, self.pixel_count + 1, self.channels))
        np.add.at(flat, (slice(None), self.pixels), patches)
        return self.shaped(flat[:, :-1], self.sizes)

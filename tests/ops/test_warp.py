"""Projective transforms, glimpses and drawn boxes."""

import evenflow as tf
import numpy as np
import pytest
from op_table import covers, invalid, op_table, rand
from oracle import agree

TURNS = np.array([[0.83, -0.52, 2.1, 0.52, 0.83, -1.3, 0, 0], [3.1, 0.2, -13.3, 0.1, 2.7, -9.2, 0.01, 0.02]], "float32")
IMAGES, LARGE = rand(2, 5, 6, 3), (rand(8, 96, 96, 3), TURNS[:1], [96, 96])
BILINEAR = {"interpolation": "BILINEAR"}


def transforms(op, *fill):
    cases = {
        f"{kind} {mode}": (IMAGES, TURNS, [9, 11], *fill, {"interpolation": kind, "fill_mode": mode})
        for kind in ("BILINEAR", "NEAREST")
        for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")
    }
    cases["one pixel"] = (rand(2, 1, 1, 1), TURNS, [2, 2], *fill, BILINEAR | {"fill_mode": "WRAP"})
    cases["transforms"] = (rand(3, 2, 2, 1), TURNS, [2, 2], *fill, BILINEAR, invalid("1 row or one for each"))
    large = (*LARGE, *fill, BILINEAR | {"fill_mode": "REFLECT"})
    return op_table(op, None, dtypes=["float32"], fixed=(1, 3), large=large, cases=cases)


test_v2 = covers("_ProjectiveTransformGrad")(transforms("ImageProjectiveTransformV2"))
test_v3 = transforms("ImageProjectiveTransformV3", 0.5)


def drawing(op, *colours):
    cases = {
        "boxes": (rand(2, 9, 7, 3), rand(2, 40, 4, low=-0.4, high=1.4), *colours),
        "grey": (rand(1, 4, 4, 1), [[[0.0, 0.0, 1.0, 0.5]]], *colours),
        "channels": (rand(1, 4, 4, 2), rand(1, 1, 4), *colours, invalid("1, 3 or 4")),
    }
    large = (rand(4, 200, 200, 3), rand(4, 50, 4, low=0, high=1), *colours)
    return op_table(op, None, dtypes=["float32"], gradient=False, large=large, cases=cases)


test_draw, test_draw_v2 = drawing("DrawBoundingBoxes"), drawing("DrawBoundingBoxesV2", rand(3, 4))


@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize("normalized", [False, True])
def test_glimpses(centered, normalized):
    images = np.arange(1, 253, dtype="float32").reshape(3, 6, 7, 2)
    offsets = np.array([[0.3, -0.9], [-0.2, 0.8], [0.9, 0.1]], "float32") * (1 if normalized else 4)
    agree(lambda tf: tf.image.extract_glimpse(images, [3, 4], offsets, centered, normalized, "zero"))
    for noise in ("uniform", "gaussian"):
        glimpses = tf.image.extract_glimpse(images, [9, 9], offsets, centered, normalized, noise).numpy()
        assert all(own.min() <= got.min() <= got.max() <= own.max() for own, got in zip(images, glimpses, strict=True))

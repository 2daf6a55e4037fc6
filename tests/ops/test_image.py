import evenflow as tf
import numpy as np
from op_table import DTYPE, Input, covers, invalid, op_table, picks, rand, values

PIXELS = ["float32", "float64", "float16", "uint8", "int32"]
CORNERS, CENTERS = {"align_corners": True}, {"half_pixel_centers": True}


def floats(*shape, low=0.0, high=1.0):
    """Random float32 values, whatever dtype is being tested."""
    return Input(lambda dtype, rng: rng.uniform(low, high, shape).astype(np.float32))


def resize_cases(centers=True):
    cases = {
        "enlarged": (rand(2, 3, 4, 3), [7, 9]),
        "shrunk": (rand(1, 13, 11, 1), [4, 3]),
        "corners": (rand(1, 4, 9, 5), [6, 4], CORNERS),
        "to one pixel": (rand(1, 3, 3, 19), [1, 1], CORNERS),
        "no images": (rand(0, 3, 3, 2), [2, 2]),
        "no pixels": (rand(1, 0, 3, 1), [2, 2], invalid("with no pixels")),
        "no size": (rand(1, 3, 3, 1), [0, 2], invalid("must be positive")),
    }
    if centers:
        cases["centers"] = (rand(2, 5, 9, 2), [11, 4], CENTERS)
        cases["both"] = (rand(1, 2, 2, 1), [3, 3], CORNERS | CENTERS, invalid("cannot be set along with"))
    return cases


for name in ["Bilinear", "NearestNeighbor", "Bicubic", "Area"]:
    globals()[f"test_resize_{name}"] = op_table(
        f"Resize{name}",
        None,
        dtypes=PIXELS,
        cases=resize_cases(centers=name != "Area"),
        large=(rand(4, 200, 260, 3), [224, 224]),
    )

for name in ["Bilinear", "Bicubic"]:
    globals()[f"test_resize_{name}_grad"] = op_table(
        f"Resize{name}Grad",
        None,
        dtypes=["float32"],
        cases={
            "enlarged": (floats(2, 7, 9, 3), rand(2, 3, 4, 3)),
            "shrunk": (floats(1, 3, 4, 9), rand(1, 8, 11, 9), CENTERS),
            "corners": (floats(1, 5, 2, 1), rand(1, 3, 6, 1), CORNERS),
            "other batch": (floats(2, 2, 2, 1), rand(1, 3, 3, 1), invalid("grads has shape", oracle=False)),
        },
        large=(floats(2, 224, 224, 3), rand(2, 100, 130, 3)),
    )

test_resize_nearest_grad = op_table(
    "ResizeNearestNeighborGrad",
    None,
    dtypes=["float32", "float64", "int32"],
    cases={"enlarged": (rand(2, 7, 9, 3), [3, 4]), "shrunk": (rand(1, 3, 4, 2), [8, 11], CENTERS)},
    large=(rand(4, 224, 224, 3), [100, 130]),
)

KERNELS = ["lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"]

test_scale_and_translate = op_table(
    "ScaleAndTranslate",
    None,
    dtypes=["float32", "uint8"],
    cases={name: (rand(1, 9, 6, 3), [5, 11], [0.6, 1.7], [0.7, -1.2], {"kernel_type": name}) for name in KERNELS}
    | {
        "aliased": (rand(2, 12, 12, 1), [4, 4], [0.3, 0.3], [0.0, 0.0], {"antialias": False}),
        "no scale": (rand(1, 2, 2, 1), [2, 2], [0.0, 1.0], [0.0, 0.0], invalid("must be positive")),
    },
    large=(rand(2, 300, 300, 3), [150, 150], [0.5, 0.5], [0.0, 0.0]),
    fixed=(2, 3),
)

test_scale_and_translate_grad = op_table(
    "ScaleAndTranslateGrad",
    None,
    dtypes=["float32"],
    cases={"shifted": (rand(1, 5, 11, 3), rand(1, 9, 6, 3), [0.6, 1.7], [0.7, -1.2])},
    large=(rand(2, 100, 100, 3), rand(2, 200, 200, 3), [0.5, 0.5], [0.0, 0.0]),
    fixed=(2, 3),
)


@covers("_ResizeAreaGrad")
def test_the_gradient_of_area_shares_each_pixel_out():
    image = tf.ones([1, 6, 5, 1])
    with tf.GradientTape() as tape:
        tape.watch(image)
        resized = tf.raw_ops.ResizeArea(images=image, size=[2, 3])
    np.testing.assert_allclose(tape.gradient(resized, image), np.full(image.shape, 6 / 30), rtol=1e-6)


# Inside, sticking out, flipped, and wholly outside.
BOXES = [[0.1, 0.2, 0.9, 0.7], [-0.3, 0.4, 0.6, 1.5], [1.2, 0.9, 0.1, -0.2], [2.0, 2.0, 3.0, 3.0]], [1, 0, 1, 0]
MANY_BOXES = floats(60, 4), picks(2, 60)

test_crop_and_resize = op_table(
    "CropAndResize",
    None,
    dtypes=PIXELS,
    cases={
        "bilinear": (rand(2, 6, 7, 3), *BOXES, [4, 5], {"extrapolation_value": -1.5}),
        "nearest": (rand(2, 6, 7, 9), *BOXES, [5, 3], {"method": "nearest"}),
        "one pixel": (rand(2, 6, 7, 1), *BOXES, [1, 1]),
        "no such image": (rand(1, 6, 7, 1), *BOXES, [2, 2], invalid("outside [0, 1)", "OutOfRangeError")),
        "not finite": (rand(1, 2, 2, 1), [[0.0, 0.0, np.nan, 1.0]], [0], [2, 2], invalid("not finite")),
    },
    large=(rand(2, 60, 60, 64), *MANY_BOXES, [14, 14]),
    fixed=(1,),  # the result jumps where a box's pixel crosses the edge
)

test_crop_and_resize_grad_image = op_table(
    "CropAndResizeGradImage",
    None,
    dtypes=["float32"],
    cases={
        method: (floats(4, 4, 5, 3), *BOXES, [2, 6, 7, 3], {"T": DTYPE, "method": method})
        for method in ("bilinear", "nearest")
    },
    # One box in each image: where boxes overlap, TensorFlow's threads race and lose updates.
    large=(floats(30, 14, 14, 64), floats(30, 4), list(range(30)), [30, 20, 20, 64], {"T": DTYPE}),
    fixed=(1,),
)

test_crop_and_resize_grad_boxes = op_table(
    "CropAndResizeGradBoxes",
    None,
    gradient=False,
    dtypes=["float32", "uint8"],
    cases={
        "boxes": (floats(4, 4, 5, 3), rand(2, 6, 7, 3), *BOXES),
        "one row": (floats(4, 1, 2, 1), rand(2, 6, 7, 1), *BOXES),
    },
    large=(floats(60, 14, 14, 32, high=0.01), rand(2, 60, 60, 32), *MANY_BOXES),
)


def window(size, stride, rate, padding):
    return {"ksizes": [1, *size, 1], "strides": [1, *stride, 1], "rates": [1, *rate, 1], "padding": padding}


test_extract_patches = op_table(
    "ExtractImagePatches",
    None,
    dtypes=["float32", "float64", "uint8"],
    cases={
        "valid": (rand(2, 5, 6, 2), window((2, 3), (1, 2), (1, 1), "VALID")),
        "same": (rand(1, 5, 6, 3), window((2, 3), (2, 1), (1, 1), "SAME")),
        "dilated": (rand(1, 7, 6, 1), window((3, 2), (3, 1), (2, 3), "SAME")),
        "too small": (rand(1, 2, 2, 1), window((5, 5), (1, 1), (1, 1), "VALID"), invalid("smaller than a patch")),
    },
    large=(rand(2, 64, 64, 16), window((3, 3), (1, 1), (1, 1), "SAME")),
)

SPECIAL = values([[[[0, 0, 0], [1, 1, 1], [1, 0, 0], [0, 1, 1], [0.5, 0.5, 0.2], [0.3, 0.9, 0.9]]]])

for name, amounts in {
    "RGBToHSV": [()],
    "HSVToRGB": [()],
    "AdjustHue": [(0.3,), (-0.8,)],
    "AdjustSaturation": [(0.4,), (3.0,)],
}.items():
    globals()[f"test_{name}"] = op_table(
        name,
        None,
        dtypes=["float32"] if amounts[0] else ["float32", "float64"],
        cases={
            "image": (rand(2, 5, 7, 3, low=0, high=1), *amounts[0]),
            "greys and ties": (SPECIAL, *amounts[0]),
            "bright": (rand(3, 4, 3, low=0, high=9) if name != "HSVToRGB" else rand(3, low=0, high=1), *amounts[-1]),
            "four channels": (
                rand(2, 2, 4),
                *amounts[0],
                invalid("must have 3 channels", "InvalidArgumentError" if amounts[0] else "FailedPreconditionError"),
            ),
        },
        large=(rand(400, 400, 3, low=0, high=1), *amounts[0]),
        gradient=["image", "bright"] if name == "RGBToHSV" else False,
    )

test_adjust_contrast = op_table(
    "AdjustContrastv2",
    None,
    dtypes=["float32"],
    cases={
        "batch": (rand(2, 9, 7, 3), 1.5),
        "many channels": (rand(3, 4, 101), 0.2),
        "matrix": (rand(2, 2), 1.0, invalid("images has shape")),
    },
    large=(rand(8, 224, 224, 3), 1.5),
)


def some_boxes(count):
    def make(dtype, rng):
        corner = rng.uniform(0, np.sqrt(count) / 4, (count, 2))
        return np.hstack([corner, corner + rng.uniform(-1, 1, (count, 2))]).astype(dtype)

    return Input(make)


for version, (limits, attrs) in {
    2: ([], {}),
    3: ([0.2], {}),
    4: ([0.2], {"pad_to_max_output_size": True}),
    5: ([0.2, 0.0], {}),
}.items():
    soft = {"soft": (some_boxes(40), rand(40, low=0), 30, 0.3, 0.1, 0.5, {"pad_to_max_output_size": True})}
    globals()[f"test_suppression_{version}"] = op_table(
        f"NonMaxSuppressionV{version}",
        None,
        gradient=False,
        dtypes=["float32"],
        cases={
            "boxes": (some_boxes(40), rand(40), 50, 0.1, *limits, attrs),
            "ties": (some_boxes(20), values([1] * 20), 5, 0.0, *limits, attrs),
            "none": (rand(0, 4), rand(0), 3, 0.5, *limits, attrs),
            "fewer scores": (rand(3, 4), rand(2), 3, 0.5, *limits, invalid("scores has shape [2]")),
            "threshold": (rand(3, 4), rand(3), 3, 1.5, *limits, invalid("must be in [0, 1]")),
        }
        | (soft if version == 5 else {}),
        large=(some_boxes(5000), rand(5000), 500, 0.3, *limits),
    )

test_suppression_with_overlaps = op_table(
    "NonMaxSuppressionWithOverlaps",
    None,
    dtypes=["float32"],
    cases={
        "matrix": (floats(9, 9), rand(9), 9, 0.7, -1.0),
        "not square": (floats(3, 2), rand(3), 2, 0.5, 0.0, invalid("overlaps has shape")),
    },
    large=(floats(1000, 1000), rand(1000), 500, 0.999, -9.0),
)

test_combined_suppression = op_table(
    "CombinedNonMaxSuppression",
    None,
    gradient=False,
    dtypes=["float32"],
    cases={
        "shared boxes": (rand(2, 9, 1, 4), rand(2, 9, 3), 4, 10, 0.2, -1.0),
        "boxes by class": (
            rand(2, 9, 3, 4),
            rand(2, 9, 3),
            2,
            10,
            0.2,
            1.0,
            {"pad_per_class": True, "clip_boxes": False},
        ),
        "other classes": (rand(1, 2, 2, 4), rand(1, 2, 3), 2, 2, 0.5, 0.0, invalid("one for each of 3 classes")),
    },
    large=(rand(2, 1000, 1, 4), rand(2, 1000, 10), 20, 50, 0.5, 0.0),
)

OBJECTS = [[[0.1, 0.2, 0.5, 0.6], [0.7, 0.7, 0.9, 1.0]]]

test_stateless_sample_box = op_table(
    "StatelessSampleDistortedBoundingBox",
    None,
    dtypes=["int32", "int64"],
    cases={
        "objects": (values([300, 200, 3]), OBJECTS, 0.5, [1, 2]),
        "whole image": (values([40, 90, 3]), floats(1, 0, 4), 0.1, [3, 4], {"use_image_if_no_bounding_boxes": True}),
        "impossible": (values([30, 30, 1]), OBJECTS, 1.0, [1, 2], {"area_range": [0.01, 0.02]}),
        "no objects": (values([9, 9, 3]), floats(1, 0, 4), 0.1, [1, 2], invalid("is empty")),
    },
    large=(values([900, 900, 3]), OBJECTS, 1.0, [1, 2], {"area_range": [0.01, 0.02], "max_attempts": 30_000}),
)

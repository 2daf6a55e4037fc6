import evenflow as tf
import numpy as np
import pytest
from op_table import covers
from oracle import agree, assert_close, tensorflow

BATCH = np.random.default_rng(0).random((2, 12, 17, 3), np.float32)
BYTES = (BATCH * 256).astype(np.uint8)
METHODS = ["bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"]
BOXES = [[0.0, 0.0, 0.6, 0.6], [0.1, 0.1, 0.7, 0.6], [0.5, 0.5, 0.9, 1.0]]


def moved(tf, x):
    image = tf.image
    return [
        image.flip_left_right(x),
        image.flip_up_down(x),
        image.transpose(x),
        *(image.rot90(x, k) for k in (0, 1, 2, 3, -1)),
        image.central_crop(x, 0.55),
        image.crop_to_bounding_box(x, 1, 2, 5, 6),
        image.pad_to_bounding_box(x, 1, 2, 15, 20),
        image.resize_with_crop_or_pad(x, 7, 22),
        image.resize_with_pad(x, 20, 9),
        image.stateless_random_flip_left_right(x, [1, 2]),
        image.stateless_random_flip_up_down(x, [3, 5]),
    ]


@pytest.mark.parametrize("x", [BATCH, BYTES[0]], ids=["batch", "bytes"])
def test_geometry(x):
    agree(lambda tf: moved(tf, tf.constant(x)))
    for shape in [None] * x.ndim, None:
        traced = tf.function(lambda x: moved(tf, x), input_signature=[tf.TensorSpec(shape, x.dtype)])
        for got, want in zip(traced(x), moved(tf, x), strict=True):
            assert_close(got, want)


def test_sizes_that_are_known_only_when_run():
    def program(x, k):
        return (
            tf.image.rot90(x, k),
            tf.image.resize_with_crop_or_pad(x, 4 * k + 1, 9),
            tf.image.central_crop(x, 1 / (k + 1)),
        )

    for k in range(4):
        for got, want in zip(tf.function(program)(BATCH, tf.constant(k)), program(BATCH, k), strict=True):
            assert_close(got, want)


def test_traced_shapes_are_known():
    def program(x):
        crop = tf.image.random_crop(x, [4, 5, 3])
        return [
            crop,
            tf.image.resize(x, [4, 5]),
            tf.image.resize_with_pad(x, 4, 5),
            tf.image.resize_with_crop_or_pad(x, 4, 5),
            tf.image.rgb_to_yuv(crop),
            tf.image.crop_to_bounding_box(x, tf.shape(x)[0] // 9, 0, 4, 5),
        ]

    outputs = tf.function(program).get_concrete_function(tf.TensorSpec([None, None, 3])).structured_outputs
    assert [output.shape.as_list() for output in outputs] == [[4, 5, 3]] * 6


@pytest.mark.parametrize("method", METHODS)
def test_resize(method):
    agree(
        lambda tf: [
            tf.image.resize(BATCH, [5, 30], method),
            tf.image.resize(BYTES[0] // 32, (5, 6), method, antialias=True),
            tf.image.resize(BATCH, [30, 30], method, preserve_aspect_ratio=True),
        ]
    )


def test_bilinear_resizing_has_tensorflows_bits():
    assert_close(tf.image.resize(BYTES, [31, 8]), tensorflow().image.resize(BYTES, [31, 8]), slack=0)


@pytest.mark.parametrize("method", [method for method in METHODS if method != "area"])
def test_gradients(method):
    def program(tf):
        x, boxes = tf.constant(BATCH), tf.constant(BOXES)
        with tf.GradientTape() as tape:
            tape.watch([x, boxes])
            crops = tf.image.crop_and_resize(tf.image.resize(x, [9, 20], method), boxes, [0, 1, 1], [3, 4])
            loss = tf.reduce_sum(crops * crops)
        return tape.gradient(loss, [x, boxes])

    agree(program, slack=10)


def test_the_gradient_of_contrast():
    x, factor = tf.Variable(BATCH), tf.Variable(1.5)
    with tf.GradientTape(persistent=True) as tape:
        mean = tf.reduce_mean(x, [1, 2], keepdims=True)
        losses = [tf.reduce_sum(y * y) for y in (tf.image.adjust_contrast(x, factor), (x - mean) * factor + mean)]
    for got, want in zip(*(tape.gradient(loss, [x, factor]) for loss in losses), strict=True):
        assert_close(got, want)


def recoloured(tf, x):
    image, seed = tf.image, [1, 2]
    return [
        image.adjust_brightness(x, 0.2),
        image.adjust_contrast(x, 1.7),
        image.adjust_gamma(x, 0.5, 1.1),
        image.adjust_hue(x, -0.2),
        image.adjust_saturation(x, 1.3),
        image.grayscale_to_rgb(image.rgb_to_grayscale(x)),
        image.stateless_random_brightness(x, 0.3, seed),
        image.stateless_random_contrast(x, 0.5, 2, seed),
        image.stateless_random_hue(x, 0.3, seed),
        image.stateless_random_saturation(x, 0.5, 2, seed),
        image.stateless_random_crop(x, [1, 4, 5, 3], seed),
    ]


def test_colours():
    conversions = ["rgb_to_hsv", "hsv_to_rgb", "rgb_to_yiq", "yiq_to_rgb", "rgb_to_yuv", "yuv_to_rgb"]
    agree(lambda tf: recoloured(tf, tf.constant(BATCH)))
    agree(lambda tf: [getattr(tf.image, name)(tf.constant(BATCH)) for name in conversions])
    agree(lambda tf: [tf.image.per_image_standardization(x) for x in (BYTES, np.ones((2, 2, 1)))])


def test_colours_of_bytes_differ_only_where_rounding_crosses_a_whole_number():
    for got, want in zip(*(recoloured(module, module.constant(BYTES)) for module in (tf, tensorflow())), strict=True):
        assert got.dtype is tf.uint8
        errors = np.abs(got.numpy().astype(int) - want.numpy())
        assert errors.max() <= 1
        assert errors.mean() < 0.01


def test_convert_image_dtype():
    kinds = ["uint8", "int16", "uint16", "int32", "float32", "float64"]

    def program(tf):
        convert = tf.image.convert_image_dtype
        return [convert(convert(BYTES[0, 0], a), b, saturate=True) for a in kinds for b in kinds], convert(
            [-1.0, 0.5, 2.0], tf.uint8, True
        )

    agree(program, slack=1e4)


def test_random_changes():
    def program(tf):
        tf.random.set_seed(4)
        image, x = tf.image, tf.constant(BATCH)
        results = [
            *(image.random_flip_left_right(each) for each in (x, x[0], x[1])),
            image.random_flip_up_down(x, seed=2),
            image.random_crop(x[0], [3, 4, 3]),
            image.random_brightness(x, 0.1),
            image.random_contrast(x, 0.1, 0.9),
            image.random_hue(x, 0.1),
            image.random_saturation(x, 0.1, 0.9),
        ]
        tf.random.set_seed(None)
        return results

    agree(program, traced=False)
    agree(lambda tf: tf.function(program, autograph=False)(tf), traced=False)


def test_measures():
    def program(tf):
        image, x, y = tf.image, tf.constant(BATCH), tf.constant(BATCH**2)
        return [
            image.psnr(x, y, 1.0),
            image.psnr(tf.constant(BYTES[0]), tf.constant(BYTES[1]), 255),
            image.ssim(x, y, 1.0),
            image.ssim(x[0], y[0], 1.0, 4, 0.8, return_index_map=True),
            image.ssim_multiscale(x, y, 1.0, (0.3, 0.3, 0.4), 3),
            image.total_variation(x),
            image.total_variation(x[0]),
            image.image_gradients(x),
            image.sobel_edges(x),
            image.extract_patches(x, [1, 2, 2, 1], [1, 5, 5, 1], [1, 1, 1, 1], "VALID"),
        ]

    agree(program, slack=5)


@covers("SampleDistortedBoundingBoxV2")
def test_distorted_boxes():
    def program(tf):
        tf.random.set_seed(None)
        sizes = [[h, w, 3] for h in (7, 50, 333) for w in (9, 64, 500)]
        crops = [tf.image.sample_distorted_bounding_box(size, [BOXES], 5, 0.8) for size in sizes * 3]
        return crops, tf.image.stateless_sample_distorted_bounding_box([50, 60, 3], [BOXES], [1, 2])

    agree(program, traced=False)


def test_suppression_of_batches():
    def program(tf):
        boxes, scores = tf.constant([BOXES, BOXES[::-1]]), tf.constant([[0.9, 0.8, 0.3], [0.1, 0.5, 0.7]])
        return [
            tf.image.non_max_suppression_padded(boxes[0], scores[0], 3),
            tf.image.non_max_suppression_padded(boxes, scores, 4, 0.4, 0.2, True),
            tf.image.combined_non_max_suppression(boxes[:, :, None], scores[..., None], 2, 3),
        ]

    agree(program)


def test_suppression():
    scores = [0.9, 0.8, 0.3]
    agree(
        lambda tf: [
            tf.image.non_max_suppression(BOXES, scores, 3),
            tf.image.non_max_suppression_with_scores(BOXES, scores, 3, soft_nms_sigma=0.5),
            tf.image.non_max_suppression_overlaps(np.ones((3, 3), np.float32), scores, 3),
        ]
    )


@pytest.mark.parametrize(
    ("error", "mistake"),
    [
        ("ValueError", lambda image: image.resize(BATCH[0, 0], [2, 2])),
        ("ValueError", lambda image: image.resize(BATCH, [2, 2], "sinc")),
        ("ValueError", lambda image: image.crop_to_bounding_box(BATCH, 9, 0, 5, 5)),
        ("ValueError", lambda image: image.pad_to_bounding_box(BATCH, 0, 0, 5, 50)),
        ("ValueError", lambda image: image.central_crop(BATCH, 1.5)),
        ("ValueError", lambda image: image.random_hue(BATCH, 0.6)),
        ("InvalidArgumentError", lambda image: image.random_crop(BATCH, [3, 3, 3, 3])),
        ("InvalidArgumentError", lambda image: image.ssim(BATCH, BATCH, 1.0, 13)),
    ],
)
def test_mistakes(error, mistake):
    for module in (tf, tensorflow()):
        with pytest.raises(getattr(module.errors, error, ValueError)):
            mistake(module.image)

import evenflow as tf
import numpy as np
import pytest
from op_table import COMPLEX, Input, ints, invalid, op_table, rand

LARGE = {1: (400, 1024), 2: (16, 128, 128), 3: (8, 32, 32, 32)}
SHAPES = {"batch": (2, 3, 4, 8), "odd": (3, 5, 7), "large prime": (2, 1, 37), "ones": (1, 1, 1)}


def complex_table(op, axes, transform):
    def reference(x):
        return transform(x, axes=range(-axes, 0)) if x.size else x

    cases = {name: (rand(*shape),) for name, shape in {**SHAPES, "empty": (2, 0, 3)}.items()}
    cases["low rank"] = (rand(*[2] * (axes - 1)), invalid(f"must have rank {axes} or more"))
    return op_table(op, reference, dtypes=COMPLEX, large=(rand(*LARGE[axes]),), slack=5, cases=cases)


def real_table(op, axes, transform):
    forward = transform is np.fft.rfftn

    def reference(x, lengths, **_):
        return transform(x, lengths, axes=range(-axes, 0))

    def row(shape, lengths=None, double=False):
        attrs = {} if not double else {"Tcomplex": "complex128"} if forward else {"Treal": "float64"}
        given = shape if forward else (*shape[:-1], shape[-1] // 2 + 1)
        dtype = (["complex64", "complex128"], ["float32", "float64"])[forward][double]
        return Input(lambda _, rng: rand(*given).make(dtype, rng)), ints((lengths or shape)[-axes:]), attrs

    cases = {"single": row(SHAPES["batch"]), **{name: row(shape, double=True) for name, shape in SHAPES.items()}}
    cases["cropped"] = row((4, 5, 9), (3, 4, 6), double=True)
    cases["too short"] = (*row((2, 2, 2), (2, 2, 8)), invalid("needs at least"))
    cases["negative"] = (*row((2, 2, 2), (2, 2, -1)), invalid("must be >= 0"))
    # Each row has a dtype of its own. Naming a double one has the gradients checked.
    return op_table(
        op,
        reference,
        dtypes=["float64"],
        large=row(LARGE[axes]),
        slack=5,
        cases=cases,
        gradient=set(cases) - {"single"},
    )


test_fft = complex_table("FFT", 1, np.fft.fftn)
test_fft2d = complex_table("FFT2D", 2, np.fft.fftn)
test_fft3d = complex_table("FFT3D", 3, np.fft.fftn)
test_ifft = complex_table("IFFT", 1, np.fft.ifftn)
test_ifft2d = complex_table("IFFT2D", 2, np.fft.ifftn)
test_ifft3d = complex_table("IFFT3D", 3, np.fft.ifftn)
test_rfft = real_table("RFFT", 1, np.fft.rfftn)
test_rfft2d = real_table("RFFT2D", 2, np.fft.rfftn)
test_rfft3d = real_table("RFFT3D", 3, np.fft.rfftn)
test_irfft = real_table("IRFFT", 1, np.fft.irfftn)
test_irfft2d = real_table("IRFFT2D", 2, np.fft.irfftn)
test_irfft3d = real_table("IRFFT3D", 3, np.fft.irfftn)


@pytest.mark.parametrize(("dtype", "tolerance"), [("complex64", 1e-6), ("complex128", 2e-15)])
@pytest.mark.parametrize("lines", [1, 19])
def test_every_kind_of_length(dtype, tolerance, lines):
    rng = np.random.default_rng(0)
    for n in [*range(1, 80), 121, 243, 625, 961, 1009, 2018, 2310, 4096, *[65537, 100_000] * (lines == 1)]:
        z = rand(lines, n).make(dtype, rng)
        wide, z, x = z.astype(np.complex128), tf.constant(z), tf.constant(z.real)
        for got, want in [
            (tf.signal.fft(z), np.fft.fft(wide)),
            (tf.signal.ifft(z), np.fft.ifft(wide)),
            (tf.signal.rfft(x), np.fft.rfft(wide.real)),
            (tf.signal.irfft(z, [n]), np.fft.irfft(wide, n)),
        ]:
            assert np.linalg.norm(got.numpy() - want) <= tolerance * np.linalg.norm(want), n


def test_nan_stays_in_its_line():
    x = np.ones((20, 12), np.float32)
    x[3, 5] = np.nan
    assert np.isnan(tf.signal.rfft(x)).any(1).nonzero()[0].tolist() == [3]

import evenflow
import numpy as np
import pytest
from oracle import agree, assert_close

rng = np.random.default_rng(0)
X, CUBE = rng.normal(size=(2, 50)), rng.normal(size=(3, 4, 6))
Z = CUBE + 1j * CUBE[::-1]

PROGRAMS = {
    "complex": lambda s: [f(Z) for f in (s.fft, s.ifft, s.fft2d, s.ifft2d, s.fft3d, s.ifft3d)],
    "real": lambda s: [s.rfft(CUBE), s.rfft(CUBE, [9]), s.rfft2d(CUBE, [5, 4]), s.rfft3d(CUBE.astype("float32"))],
    "to real": lambda s: [s.irfft(Z), s.irfft(Z, [15]), s.irfft2d(Z, [5, 4]), s.irfft3d(Z)],
    "shifts": lambda s: [s.fftshift(CUBE), s.ifftshift(CUBE, 0), s.fftshift(CUBE, [-1, 0])],
    "cosine": lambda s: [
        f(X, type, n, norm=norm)
        for f in (s.dct, s.idct)
        for type in (2, 3, 4)
        for n, norm in ((None, None), (7, "ortho"), (60, None))
    ]
    + [s.dct(X, 1)],
    "raised cosines": lambda s: [
        f(n, periodic) for f in (s.hann_window, s.hamming_window) for n in (1, 7, 8) for periodic in (True, False)
    ],
    "other windows": lambda s: [
        s.kaiser_window(1),
        s.kaiser_window(9, 3.0),
        s.kaiser_bessel_derived_window(8),
        s.vorbis_window(8),
    ],
    "frame": lambda s: [
        s.frame(X, 8, 4),
        s.frame(X, 7, 9, True, 2.0),
        s.frame(X, 60, 4),
        s.frame(CUBE, 2, 1, axis=1),
        s.frame(X, 6, 4, True),
    ],
    "overlap": lambda s: [s.overlap_and_add(CUBE, step) for step in (1, 4, 6, 8)],
    "stft": lambda s: [
        s.stft(X, 12, 4),
        s.stft(X, 12, 5, 10, None, True),
        s.inverse_stft(Z, 12, 4, 10),
        s.inverse_stft(Z, 7, 3, window_fn=s.inverse_stft_window_fn(3)),
    ],
    "mdct": lambda s: [
        s.mdct(X, 8),
        s.mdct(X, 12, None, True, "ortho"),
        s.inverse_mdct(CUBE),
        s.inverse_mdct(CUBE, None, "ortho"),
    ],
    "mel": lambda s: [
        s.linear_to_mel_weight_matrix(),
        s.linear_to_mel_weight_matrix(4, 9, 16000, 0.0, 8000.0),
        s.mfccs_from_log_mel_spectrograms(X),
    ],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_function(name):
    agree(lambda tf: PROGRAMS[name](tf.signal), slack=10)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("arguments", [(None, None, None), ([5, 3], [2, 0], "ortho"), ([2, 8], [-2, -1], "forward")])
def test_any_axes(name, arguments):
    x = CUBE if name == "rfft" else Z
    assert_close(
        getattr(evenflow.signal, f"{name}nd")(evenflow.constant(x), *arguments),
        getattr(np.fft, f"{name}n")(x, *arguments),
    )


@pytest.mark.parametrize("shape", [[None, None], None])
def test_unknown_sizes(shape):
    def program(x, length):
        s = evenflow.signal
        return s.inverse_stft(s.stft(x, length, 4, pad_end=True), length, 4), s.dct(x, 3), s.inverse_mdct(s.mdct(x, 8))

    signature = [evenflow.TensorSpec(shape, "float64"), evenflow.TensorSpec([], "int32")]
    for got, want in zip(evenflow.function(program, input_signature=signature)(X, 12), program(X, 12), strict=True):
        assert_close(got, want)


def test_spectrogram_keeps_its_static_sizes():
    traced = evenflow.function(lambda x: evenflow.signal.stft(x, 12, 4))
    assert traced.get_concrete_function(evenflow.TensorSpec([2, None])).structured_outputs.shape == [2, None, 9]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda s: s.frame(X, 4, 0),
        lambda s: s.dct(X, 5),
        lambda s: s.mdct(X, 6),
        lambda s: s.rfft(evenflow.constant(Z)),
        lambda s: s.rfft2d(X, [4]),
    ],
)
def test_mistakes(mistake):
    with pytest.raises(ValueError, match=r"must|requires"):
        mistake(evenflow.signal)

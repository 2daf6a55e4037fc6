import struct

import evenflow as tf
import numpy as np
from op_table import invalid, op_table, rand, values
from oracle import assert_close

FLOAT32 = ["float32"]
SAMPLES = np.random.default_rng(0).uniform(-1, 1, (16000, 2)).astype(np.float32)
LONG, WAV = (tf.audio.encode_wav(SAMPLES[:count], 16000).numpy() for count in (None, 9))
FEATURES = {"dtypes": FLOAT32, "gradient": False}
SIZES = {"window_size": 480, "stride": 160}

# fmt: off
test_decode_wav = op_table("DecodeWav", None, dtypes=FLOAT32, large=(LONG,), cases={
    "stereo":      (WAV,),
    "cut":         (WAV, {"desired_channels": 1, "desired_samples": 4}),
    "padded":      (WAV, {"desired_channels": 3, "desired_samples": 12}),
    "more chunks": (WAV[:12] + b"JUNK\2\0\0\0ab" + WAV[12:36] + b"LIST\4\0\0\0abcd" + WAV[36:],),
    "truncated":   (WAV[:-1], invalid("truncated", oracle=False)),
    "no data":     (WAV[:36], invalid("No data chunk")),
    "floats":      (WAV[:20] + b"\3" + WAV[21:], invalid("Expected 1 (PCM), but got 3")),
    "24 bits":     (WAV[:34] + b"\x18" + WAV[35:], invalid("Can only read 16-bit")),
    "no channels": (WAV[:22] + b"\0" + WAV[23:], invalid("0 channels")),
    "mp3":         (b"ID3" + WAV, invalid("Header mismatch")),
})

test_encode_wav = op_table("EncodeWav", None, dtypes=FLOAT32, large=(SAMPLES, 16000), cases={
    "clipped":     (rand(9, 3), 8000),
    "halves":      (values(np.array([[0.5, -0.5, 1.5, 2.5, 0.49999997, 32767.5]]) / 32768), 1),
    "no samples":  (rand(0, 1), 8000),
    "no rate":     (rand(9, 1), 0, invalid("at the rate 0")),
    "no channels": (rand(9, 0), 8000, invalid("cannot hold", oracle=False)),
})

test_audio_spectrogram = op_table("AudioSpectrogram", None, **FEATURES, large=(rand(16000, 1), SIZES), cases={
    "speech":    (rand(1000, 1), SIZES),
    "stereo":    (rand(50, 2), {"window_size": 8, "stride": 11, "magnitude_squared": True}),
    "smallest":  (rand(3, 1), {"window_size": 2, "stride": 1}),
    "too short": (rand(100, 1), SIZES),
    "vector":    (rand(1000), SIZES, invalid("must have rank 2")),
})

test_mfcc = op_table("Mfcc", None, **FEATURES, large=(rand(1, 98, 257, low=0), 16000), cases={
    "speech":       (rand(2, 3, 257, low=0), 16000),
    "to nyquist":   (rand(1, 2, 129, low=0), 8000, {"dct_coefficient_count": 40, "lower_frequency_limit": 0.0}),
    "empty bands":  (rand(1, 2, 9, low=0), 16000, {"filterbank_channel_count": 20, "upper_frequency_limit": 7000.0}),
    "silence":      (values(np.zeros([1, 1, 257])), 16000),
    "past nyquist": (rand(1, 2, 129, low=0), 4000, invalid("half of the sample rate", oracle=False)),
    "few bands":    (rand(1, 2, 129, low=0), 8000, {"filterbank_channel_count": 5}, invalid("must be from")),
})
# fmt: on


def test_the_extensible_header_and_odd_chunks():
    extensible = b"fmt " + struct.pack("<IH", 40, 0xFFFE) + WAV[22:36] + struct.pack("<HHIH14x", 22, 16, 3, 1)
    file = WAV[:12] + extensible + b"note\1\0\0\0a\0" + WAV[36:]
    assert_close(tf.audio.decode_wav(file).audio, tf.audio.decode_wav(WAV).audio)

"""Scripts, and encodings other than UTF-8."""

import numpy as np
import pytest
from op_table import op_table
from oracle import agree

SAMPLE = np.array([*map(ord, "a1 é́ЖΩ中あ한ع😀𐌰"), 0x378, 0xD800, 0x10FFFF, 0x110000, -1], np.int32)

test_script = op_table(
    "UnicodeScript",
    None,
    dtypes=["int32"],
    large=(np.resize(SAMPLE, 100_000),),
    cases={"sample": (SAMPLE.reshape(-1, 1),), "none": (SAMPLE[:0],)},
)


@pytest.mark.parametrize("encoding", ["UTF-16-BE", "UTF-16-LE", "UTF-32-BE", "UTF-32-LE", "ISO-8859-1", "US-ASCII"])
def test_input_encodings(encoding):
    whole = "aé中😀z".encode(encoding, "replace")
    texts = [whole, whole[:-1], whole[:-3], b"\xd8\xd8\0a\xdc\xdc\xff\xff", b""]

    def program(tf):
        decoded = tf.strings.unicode_decode_with_offsets(texts, encoding)
        return decoded, tf.strings.unicode_transcode(texts, encoding, "UTF-8", errors="ignore")

    agree(program)

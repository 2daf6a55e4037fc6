"""Files, records, and the encodings of tensors, features and images."""

# Importing here is exporting.
# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._namespace import fallback
from evenflow.io._features import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    VarLenFeature,
)
from evenflow.io._files import match_filenames_once, matching_files, read_file, write_file, write_graph
from evenflow.io._parsing import (
    parse_example,
    parse_sequence_example,
    parse_single_example,
    parse_single_sequence_example,
)
from evenflow.io._records import TFRecordOptions, TFRecordWriter
from evenflow.io._strings import (
    decode_base64,
    decode_compressed,
    decode_csv,
    decode_json_example,
    decode_raw,
    encode_base64,
)
from evenflow.io._tensors import (
    deserialize_many_sparse,
    parse_tensor,
    serialize_many_sparse,
    serialize_sparse,
    serialize_tensor,
)

_CODECS = (
    "decode_and_crop_jpeg",
    "decode_bmp",
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "encode_jpeg",
    "encode_png",
    "extract_jpeg_shape",
    "is_jpeg",
)

__getattr__ = fallback(__name__, ("gfile",), {name: f"image.{name}" for name in _CODECS})

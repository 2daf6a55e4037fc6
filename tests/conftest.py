import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN's kernels take fewer dtypes than TensorFlow's own, and round differently.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import pytest

pytest.register_assert_rewrite("op_table", "oracle")

"""Memory is shared with NumPy and DLPack wherever that cannot change a tensor behind its back."""

import evenflow as tf
import numpy as np
import pytest

dlpack = tf.experimental.dlpack


def test_asarray_is_a_read_only_view_that_keeps_the_tensor_alive():
    tensor = tf.range(1000.0)
    view = np.asarray(tensor)
    assert np.shares_memory(view, np.asarray(tensor))
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.flags.writeable = True
    del tensor
    tf.zeros([1000])
    assert view[-1] == 999


def test_numpy_gives_a_copy():
    tensor = tf.zeros([3])
    tensor.numpy()[0] = 1
    assert float(tensor[0]) == 0


def test_a_writable_array_is_copied_and_an_immutable_one_is_shared():
    array = np.zeros(100)
    read_only = array.view()
    read_only.flags.writeable = False
    tensors = tf.constant(array), tf.constant(read_only)
    array[0] = 1
    assert [float(tensor[0]) for tensor in tensors] == [0, 0]
    immutable = np.frombuffer(array.tobytes())
    assert np.shares_memory(immutable, np.asarray(tf.constant(immutable)))


def test_arrays_in_any_byte_order_or_alignment():
    swapped = np.arange(5, dtype=">i4")
    unaligned = np.frombuffer(b"\0" + np.arange(5, dtype=np.int32).tobytes(), np.int32, offset=1)
    for array in (swapped, unaligned):
        assert (tf.constant(array) + 1).numpy().tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint64", "complex64", "float16", "bool"])
def test_dlpack_round_trip(dtype):
    array = np.arange(6).reshape(2, 3).astype(dtype)
    for source in (array, array.T):
        np.testing.assert_array_equal(np.from_dlpack(dlpack.from_dlpack(source.__dlpack__())), source)


def test_dlpack_shares_memory_in_both_directions():
    array = np.arange(4.0)
    tensor = dlpack.from_dlpack(array.__dlpack__())
    assert np.shares_memory(array, np.asarray(tensor))
    own = tf.range(4.0)
    assert np.shares_memory(np.from_dlpack(own), np.asarray(own))


def test_variables_never_share_memory_through_dlpack():
    array = np.zeros(4, np.float32)
    variable = tf.Variable(dlpack.from_dlpack(array.__dlpack__()))
    array[0] = 1
    assert float(variable[0]) == 0
    assert not np.shares_memory(np.from_dlpack(variable.read_value()), np.asarray(variable))


def test_a_function_never_writes_into_shared_memory():
    array = np.ones(100, np.float32)
    tf.function(lambda x: x + 1)(dlpack.from_dlpack(array.__dlpack__()))
    assert array.sum() == 100


def test_a_capsule_is_consumed_once():
    capsule = dlpack.to_dlpack(tf.ones([2]))
    dlpack.from_dlpack(capsule)
    with pytest.raises(tf.errors.InvalidArgumentError, match="consumed"):
        dlpack.from_dlpack(capsule)

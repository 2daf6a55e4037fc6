"""Saved datasets, in TensorFlow's layout: a shard is a TFRecord file with a TensorProto for each tensor."""

import contextlib
import os
import secrets
import time
from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow import _protos, nest
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._namespace import lacks
from evenflow.data._dataset import AUTOTUNE, Dataset
from evenflow.data._functions import spread
from evenflow.io._records import TFRecordWriter
from evenflow.ragged._create import constant as ragged_constant
from evenflow.saved_model import _structures

_METADATA, _SPEC, _VERSION = "snapshot.metadata", "dataset_spec.pb", 2


def _compression(name: str | None) -> str:
    if name in ("SNAPPY", "AUTO"):
        lacks(f"{name} compression of saved datasets")
    return "" if name in (None, "NONE") else str(name)


def _write_shards(dataset: Dataset, folder: str, compression: str, shard_func: Callable[..., Any] | None) -> int:
    def records(*element: Any) -> tuple[Tensor, Tensor]:
        shard = convert_to_tensor(spread(shard_func)(element) if shard_func else 0, tf.int64)
        return shard, tf.stack([ops.SerializeTensor(part) for part in nest.flatten(element, True)])

    writers, count = {}, 0
    with contextlib.ExitStack() as open_files:
        for shard, parts in dataset.map(records).as_numpy_iterator():
            if shard not in writers:
                tf.io.gfile.makedirs(shard_folder := os.path.join(folder, f"{shard:08}.shard"))
                writer = TFRecordWriter(os.path.join(shard_folder, "00000000.snapshot"), compression)
                writers[shard] = open_files.enter_context(writer)
            for part in parts:
                writers[shard].write(part)
            count += 1
    return count


def save(dataset: Dataset, path: Any, compression: str | None, shard_func: Any, checkpoint_args: Any) -> None:
    """The shards go to a new folder, which the metadata names only once they are complete."""
    if checkpoint_args or not tf.executing_eagerly():
        lacks("Dataset.save with checkpoint_args, or inside a tf.function")
    path, run = os.fsdecode(path), str(secrets.randbits(63))
    spec = _structures.encode(dataset.element_spec).SerializeToString()
    tf.io.gfile.makedirs(folder := os.path.join(path, run))
    try:
        count = _write_shards(dataset, folder, _compression(compression), shard_func)
    except BaseException:
        tf.io.gfile.rmtree(folder)
        raise
    metadata = _protos.SnapshotMetadataRecord(
        run_id=run,
        creation_timestamp=time.time_ns() // 1000,
        version=_VERSION,
        dtype=[part.dtype.as_datatype_enum for part in nest.flatten(dataset.element_spec, True)],
        num_elements=count,
        finalized=True,
    )
    files = {_SPEC: spec, _METADATA: metadata.SerializeToString()}
    for name, contents in files.items():
        ops.WriteFile(os.path.join(folder, name), contents)
    for name in files:
        tf.io.gfile.rename(os.path.join(folder, name), os.path.join(path, name), overwrite=True)


def _read(message: Any, path: str) -> Any:
    from google.protobuf.message import DecodeError

    with tf.io.gfile.GFile(path, "rb") as file:
        try:
            return message.FromString(file.read())
        except DecodeError as error:
            raise tf.errors.DataLossError(None, None, f"{path} is corrupt: {error}") from None


def _listing(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in sorted(tf.io.gfile.listdir(folder))]


def load(path: Any, specs: Any, compression: str | None, reader_func: Any, wait: bool) -> Dataset:
    if wait:
        lacks("waiting for a distributed snapshot")
    path = os.fsdecode(path)
    metadata = _read(_protos.SnapshotMetadataRecord, os.path.join(path, _METADATA))
    if metadata.version != _VERSION or not metadata.finalized or not metadata.run_id.isdigit():
        raise tf.errors.DataLossError(None, None, f"{path} is not a complete dataset in version {_VERSION}")
    if tf.variant.as_datatype_enum in metadata.dtype:
        lacks("loading the sparse and ragged elements that TensorFlow saves")
    if specs is None:
        specs = _structures.decode(_read(_protos.StructuredValue, os.path.join(path, _SPEC)))
    parts = nest.flatten(specs, True)
    if [part.dtype.as_datatype_enum for part in parts] != [*metadata.dtype]:
        raise ValueError(f"The elements in {path} have dtypes {[*map(tf.as_dtype, metadata.dtype)]}, not {specs}.")

    def parse(records: Tensor) -> Any:
        tensors = [tf.ensure_shape(ops.ParseTensor(records[i], part.dtype), part.shape) for i, part in enumerate(parts)]
        return nest.pack_sequence_as(specs, tensors, True)

    def shard_in(files: Tensor) -> Dataset:
        return tf.data.TFRecordDataset(files, _compression(compression)).batch(len(parts)).map(parse)

    shards = (
        [_listing(shard) for shard in _listing(os.path.join(path, metadata.run_id))] if metadata.num_elements else []
    )
    folders = Dataset.from_tensor_slices(ragged_constant(shards, tf.string, ragged_rank=1))
    if reader_func is None:
        elements = folders.interleave(shard_in, os.cpu_count(), num_parallel_calls=AUTOTUNE)
        return elements._then(ops.AssertCardinalityDataset, metadata.num_elements)
    return folders.map(shard_in).apply(reader_func)

"""Datasets of CSV rows and of `tf.train.Example`s, and whole pipelines that give batches of their features."""

import collections
import csv
import gzip
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import evenflow as tf
from evenflow._core import convert_to_tensor, ops
from evenflow._spec import TensorSpec
from evenflow.data import _structure
from evenflow.data._dataset import AUTOTUNE, Dataset
from evenflow.data._readers import TFRecordDataset, or_else


class CsvDataset(Dataset):
    """The rows of RFC 4180 files, each a tuple of scalars.

    Each of `record_defaults` is a column's dtype, which makes it required, or the value of its empty fields.
    """

    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: Any = None,
        buffer_size: Any = None,
        header: Any = False,
        field_delim: Any = ",",
        use_quote_delim: Any = True,
        na_value: Any = "",
        select_cols: Any = None,
        exclude_cols: Any = None,
    ) -> None:
        defaults = [
            tf.zeros([0], each) if isinstance(each, tf.DType) else convert_to_tensor(each) for each in record_defaults
        ]
        self._element_spec = tuple(TensorSpec([], default.dtype) for default in defaults)
        files = _structure.paths(filenames), or_else(compression_type, ""), or_else(buffer_size, 1)
        dialect = header, field_delim, use_quote_delim, na_value
        columns = or_else(select_cols, []), defaults, or_else(exclude_cols, [])
        super().__init__(ops.CSVDatasetV2(*files, *dialect, *columns, [[]] * len(defaults)))


def _batches(
    records: Dataset, shuffling: tuple[int, Any] | None, epochs: int | None, size: int, whole: bool
) -> Dataset:
    shuffled = records.shuffle(*shuffling) if shuffling else records
    return (shuffled if epochs == 1 else shuffled.repeat(epochs)).batch(size, whole or epochs is None)


def _from_files(files: Dataset, read: Callable[[Any], Dataset], at_once: int | None) -> Dataset:
    return files.interleave(read, or_else(at_once, 1), num_parallel_calls=None if at_once == 1 else at_once)


def _narrowest(text: str, dtype: Any) -> Any:
    """The first dtype that holds this field, and all that `dtype` does."""
    ladder = [tf.int32, tf.int64, tf.float32, tf.float64]
    for candidate in ladder[ladder.index(dtype) if dtype else 0 :] if dtype is not tf.string else ():
        try:
            number = int(text) if candidate.is_integer else float(text)
        except ValueError:
            continue
        if (candidate.is_integer and candidate.min <= number <= candidate.max) or (
            candidate.is_floating and not math.isnan(number) and number <= float(np.finfo(candidate.name).max)
        ):
            return candidate
    return tf.string


def _column_numbers(selected: Sequence[int | str], names: Sequence[str]) -> list[int]:
    known = {name: number for number, name in enumerate(names)} | {number: number for number in range(len(names))}
    if unknown := [column for column in selected if column not in known]:
        raise ValueError(f"`select_columns` has {unknown}, but the columns are {names}.")
    numbers = sorted({known[column] for column in selected})
    if len(numbers) != len(selected):
        raise ValueError(f"`select_columns` names a column twice: {selected}.")
    return numbers


def make_csv_dataset(
    file_pattern: Any,
    batch_size: int,
    column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None,
    label_name: str | None = None,
    select_columns: Sequence[int | str] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: Any = None,
    prefetch_buffer_size: int | None = None,
    num_parallel_reads: int | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: str | None = None,
    ignore_errors: bool = False,
    encoding: str = "utf-8",
) -> Dataset:
    """Batches of CSV rows, as a dict of columns, and with `label_name`, that column apart.

    Names come from the header, and dtypes from the first rows, unless they are given. It repeats `num_epochs` times.
    """
    patterns = tf.nest.flatten(_structure.paths(file_pattern))
    files = [name for pattern in patterns for name in sorted(tf.io.gfile.glob(pattern))]
    if not files:
        raise ValueError(f"No files match `file_pattern` {file_pattern}.")

    def rows(name: str) -> Iterator[list[str]]:
        if compression_type not in (None, "", "GZIP"):
            raise ValueError(f"With {compression_type} files, `column_names` and `column_defaults` must be given.")
        with (gzip.open if compression_type else open)(name, "rt", encoding=encoding, newline="") as file:
            quoting: Any = csv.QUOTE_MINIMAL if use_quote_delim else csv.QUOTE_NONE
            yield from csv.reader(file, delimiter=field_delim, quoting=quoting)

    if column_names is None:
        if not header:
            raise ValueError("Without a header, `column_names` must be given.")
        column_names, *others = (next(rows(name), None) for name in files)
        if column_names is None or any(other != column_names for other in others):
            raise ValueError(f"All of {files} must begin with the same header.")
    if len(set(column_names)) != len(column_names):
        raise ValueError(f"The column names must differ from each other, but are {column_names}.")
    numbers = None if select_columns is None else _column_numbers(select_columns, column_names)
    wanted = or_else(numbers, range(len(column_names)))
    names = [column_names[number] for number in wanted]
    if column_defaults is None:
        dtypes = [None] * len(names)
        all_rows = (row for name in files for row in itertools.islice(rows(name), int(header), None))
        for row in itertools.islice(all_rows, num_rows_for_inference):
            if len(row) != len(column_names):
                raise ValueError(f"Problem inferring types: a row has {len(row)} fields, not {len(column_names)}.")
            dtypes = [
                old if row[i] in ("", na_value) else _narrowest(row[i], old)
                for i, old in zip(wanted, dtypes, strict=True)
            ]
        column_defaults = [tf.zeros([1], dtype or tf.string) for dtype in dtypes]
    if len(column_defaults) != len(names):
        raise ValueError(f"There are {len(column_defaults)} `column_defaults` for the columns {names}.")
    if label_name is not None and label_name not in names:
        raise ValueError(f"`label_name` must be one of the columns {names}, but is {label_name!r}.")

    def read(name: Any) -> Dataset:
        dialect = header, field_delim, use_quote_delim, na_value
        records = CsvDataset(name, column_defaults, compression_type, None, *dialect, numbers)
        return records.ignore_errors() if ignore_errors else records

    def named(*columns: Any) -> Any:
        return _labelled(collections.OrderedDict(zip(names, columns, strict=True)), label_name)

    listed = Dataset.from_tensor_slices(files)
    records = _from_files(listed.shuffle(len(files), shuffle_seed) if shuffle else listed, read, num_parallel_reads)
    shuffling = (shuffle_buffer_size, shuffle_seed) if shuffle else None
    return _batches(records, shuffling, num_epochs, batch_size, False).map(named).prefetch(prefetch_buffer_size)


def _labelled(features: dict[str, Any], label: str | None) -> Any:
    return features if label is None else (features, features.pop(label))


def parse_example_dataset(
    features: Mapping[str, Any], num_parallel_calls: int = 1, deterministic: bool | None = None
) -> Callable[[Dataset], Dataset]:
    """A map of `tf.io.parse_example` over batches of serialized examples."""
    return lambda dataset: dataset.map(lambda batch: tf.io.parse_example(batch, features), num_parallel_calls)


def make_batched_features_dataset(
    file_pattern: Any,
    batch_size: int,
    features: Mapping[str, Any],
    reader: Callable[..., Dataset] | None = None,
    label_key: str | None = None,
    reader_args: Sequence[Any] | None = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: Any = None,
    prefetch_buffer_size: int | None = None,
    reader_num_threads: int | None = None,
    parser_num_threads: int | None = None,
    sloppy_ordering: bool = False,
    drop_final_batch: bool = False,
) -> Dataset:
    """Batches of parsed `tf.train.Example`s from TFRecord files, and with `label_key`, that feature apart."""
    if label_key is not None and label_key not in features:
        raise ValueError(f"`label_key` must be one of the features {[*features]}, but is {label_key!r}.")
    files = Dataset.list_files(file_pattern, shuffle, shuffle_seed)
    records = _from_files(
        files, lambda name: (reader or TFRecordDataset)(name, *(reader_args or ())), reader_num_threads
    )
    shuffling = (shuffle_buffer_size, shuffle_seed) if shuffle else None
    batches = _batches(records, shuffling, num_epochs, batch_size, drop_final_batch)
    parsed = batches.apply(parse_example_dataset(features, or_else(parser_num_threads, AUTOTUNE)))
    return parsed.map(lambda example: _labelled(example, label_key)).prefetch(prefetch_buffer_size)

"""TensorFlow's protocol buffer classes, built in a private pool so that they work beside any others."""

import functools
from typing import Any

from evenflow import _core


@functools.cache
def _pool() -> Any:
    from google.protobuf import descriptor_pool

    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(_core.graph_descriptor())
    return pool


def __getattr__(name: str) -> Any:
    from google.protobuf import message_factory

    try:
        descriptor = _pool().FindMessageTypeByName(f"evenflow.proto.{name}")
    except KeyError:
        raise AttributeError(f"evenflow lacks the message {name}") from None
    message = message_factory.GetMessageClass(descriptor)
    for nested in descriptor.nested_types:
        setattr(message, nested.name, message_factory.GetMessageClass(nested))
    return globals().setdefault(name, message)

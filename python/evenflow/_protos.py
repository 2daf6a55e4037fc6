"""TensorFlow's protocol buffer classes, built in a private pool so that they work beside any others.

Each message, enum and enum value at the top of a file in `proto/evenflow` is an attribute of this module.
"""

import functools
from typing import Any

from evenflow import _core


@functools.cache
def _pool() -> Any:
    from google.protobuf import descriptor_pool

    return descriptor_pool.DescriptorPool()


def _message_class(descriptor: Any) -> Any:
    from google.protobuf import message_factory

    message = message_factory.GetMessageClass(descriptor)
    message.__module__ = __name__  # where pickle looks for it
    for nested in descriptor.nested_types:
        setattr(message, nested.name, _message_class(nested))
    return message


def _contents(file: Any) -> dict[str, Any]:
    from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

    contents = {name: _message_class(message) for name, message in file.message_types_by_name.items()}
    for name, enum in file.enum_types_by_name.items():
        contents |= {name: EnumTypeWrapper(enum), **{value.name: value.number for value in enum.values}}
    return contents


def __getattr__(name: str) -> Any:
    for serialized in _core.descriptors_for(name):
        globals().update(_contents(_pool().AddSerializedFile(serialized)))
    if name not in globals():
        raise AttributeError(f"evenflow lacks the message {name}")
    return globals()[name]

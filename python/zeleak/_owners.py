"""Which Python objects own GPU memory, queues, events and contexts. A library's class is known by its name, so nothing
is imported, and only the library's own methods are called, never those that a subclass puts in their place."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from types import GetSetDescriptorType
from typing import Any, NamedTuple

from . import _static

INTERFACE = "__sycl_usm_array_interface__"


class Role(NamedTuple):
    """What the instances of one class are to the walk."""

    kind: str = "memory"  # of what they own, as the tracer names it
    addresses: Callable[[Any], list[int]] | None = None
    # What they refer to that gc does not see, each with the step that leads there.
    hidden: Callable[[Any], list[tuple[str, object]]] | None = None
    is_array: bool = False  # a path ends here, since the rest of it would name the library's insides


def addresses_in_interface(interface: object) -> list[int]:
    data = interface.get("data") if type(interface) is dict else None
    return [data[0]] if type(data) is tuple and data and type(data[0]) is int else []


def _addresses_among_attributes(thing: object) -> list[int]:
    """The interface is a property, which is the user's code. The pointer that it gives is most likely an attribute."""
    values = _static.attributes_of(thing).values()
    numbers = [value.value if type(value) is ctypes.c_void_p else value for value in values]
    return [number for number in numbers if type(number) is int]


def _with_interface(cls: type) -> Role | None:
    interface = _static.class_attribute(cls, INTERFACE)
    if interface is None:
        return None
    if _static.name_of(cls).startswith(("dpnp.", "dpctl.")):  # the walk goes on to their memory
        return Role(is_array=True)
    if type(interface) is GetSetDescriptorType:
        return Role(addresses=lambda thing: addresses_in_interface(interface.__get__(thing)), is_array=True)
    return Role(addresses=_addresses_among_attributes, is_array=True)


def _tensor(members: Any) -> Role:
    def addresses(tensor: object) -> list[int]:
        with sys.modules["torch._C"].DisableTorchFunction():
            # A tensor that dispatches to Python wraps others, which the walk finds.
            return [] if members["_python_dispatch"].__get__(tensor) else [members["data_ptr"](tensor)]

    def gradient(tensor: object) -> list[tuple[str, object]]:
        with sys.modules["torch._C"].DisableTorchFunction():
            return [(".grad", members["grad"].__get__(tensor))] if members["is_leaf"].__get__(tensor) else []

    return Role(addresses=addresses, hidden=gradient)


def _numpy_array(members: Any) -> Role:
    def hidden(array: object) -> list[tuple[str, object]]:
        items = [("", members["tolist"](array))] if members["dtype"].__get__(array).hasobject else []
        return [*items, (".base", members["base"].__get__(array))]

    return Role(hidden=hidden)


def _sycl_object(kind: str) -> Callable[[Any], Role]:
    return lambda members: Role(kind, lambda thing: [members["addressof_ref"](thing)])


# Each makes a role from the namespace of the class.
_BASES: dict[str, Callable[[Any], Role]] = {
    "dpctl.memory._memory._Memory":
        lambda members: Role(addresses=lambda memory: [members["_pointer"].__get__(memory)], is_array=True),
    "dpctl._sycl_queue.SyclQueue": _sycl_object("sycl_queue"),
    "dpctl._sycl_event.SyclEvent": _sycl_object("sycl_event"),
    "dpctl._sycl_context.SyclContext": _sycl_object("sycl_context"),
    "torch._C.TensorBase": _tensor,
    "torch._C.StorageBase": lambda members: Role(addresses=lambda storage: [members["data_ptr"](storage)]),
    "numpy.ndarray": _numpy_array,
}


def role_of(cls: type) -> Role | None:
    for base in _static.bases_of(cls):
        if make := _BASES.get(_static.name_of(base)):
            return make(_static.of_class(base, "__dict__"))
    return _with_interface(cls)

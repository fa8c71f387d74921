"""Looks at classes and objects without running any of their code: no property, __getattr__, __hash__ or __repr__."""

from __future__ import annotations

from collections.abc import Mapping
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

_OF_TYPES = vars(type)


def of_class(cls: type, name: str) -> Any:
    """An attribute that all classes have, such as __mro__, whatever the metaclass says."""
    return _OF_TYPES[name].__get__(cls)


def bases_of(cls: type) -> tuple[type, ...]:
    """Itself first. An extension's class that Python has not finished setting up has none."""
    return of_class(cls, "__mro__") or ()


def name_of(cls: type) -> str:
    """With its module, as in numpy.ndarray."""
    return type.__repr__(cls)[len("<class '"):-len("'>")]


def class_attribute(cls: type, name: str) -> Any:
    namespaces = (of_class(base, "__dict__") for base in bases_of(cls))
    return next((namespace[name] for namespace in namespaces if name in namespace), None)


def namespace_of(thing: object) -> dict[str, Any]:
    """Its __dict__, or an empty one."""
    getter = class_attribute(type(thing), "__dict__")
    is_built_in = type(getter) is GetSetDescriptorType or type(getter) is MemberDescriptorType
    namespace = getter.__get__(thing) if is_built_in else None
    return namespace if type(namespace) is dict else {}


def attributes_of(thing: object) -> Mapping[str, Any]:
    """Those in its __dict__ and its slots."""
    found = {}
    for base in bases_of(type(thing)):
        for name, member in list(of_class(base, "__dict__").items()):
            if type(member) is MemberDescriptorType:
                try:
                    found[name] = member.__get__(thing)
                except (AttributeError, TypeError):  # it is not set, or is another class's
                    pass
    return {**found, **namespace_of(thing)}

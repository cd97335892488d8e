"""Finding the policies, beliefs or recipes that a package's files define, so that a new one needs no listing."""

import importlib
import inspect
import pkgutil
from collections.abc import Container
from typing import Any


def classes_in(package: str, base: type, but: Container[str] = ()) -> dict[str, Any]:
    """The concrete subclasses of `base` whose names have no leading underscore, in alphabetical order.

    `but` names files not to load, and classes that are only parts of others.
    """
    found: dict[str, Any] = {}
    files = pkgutil.iter_modules(importlib.import_module(package).__path__)
    for module in (
        importlib.import_module(f"{package}.{file.name}") for file in files if file.name not in but
    ):
        for name, member in vars(module).items():
            own = (
                isinstance(member, type) and member.__module__ == module.__name__ and issubclass(member, base)
            )
            if own and not (name.startswith("_") or name in but or inspect.isabstract(member)):
                if name in found:  # a stored study knows a class only by its name
                    raise ImportError(f"{found[name].__module__} and {module.__name__} both define {name}.")
                found[name] = member
    return {name: found[name] for name in sorted(found, key=str.casefold)}

"""Finding the policies that a package's files define, so that a new one needs no listing."""

import importlib
import inspect
import pkgutil

from optlearn.policies.base import Policy
from optlearn.policies.planning import Prepared


def policies_in(package: str) -> dict[str, type[Policy]]:
    """The concrete policies whose names have no leading underscore, in alphabetical order."""
    found: dict[str, type[Policy]] = {}
    for file in pkgutil.iter_modules(importlib.import_module(package).__path__):
        module = importlib.import_module(f"{package}.{file.name}")
        for name, member in vars(module).items():
            if not name.startswith("_") and _is_offered(member) and member.__module__ == module.__name__:
                if name in found:  # a stored study knows its policy only by name
                    raise ImportError(f"{found[name].__module__} and {module.__name__} both define {name}.")
                found[name] = member
    return {name: found[name] for name in sorted(found, key=str.casefold)}


def _is_offered(member: object) -> bool:
    """`Prepared` only wraps another policy."""
    is_policy = isinstance(member, type) and issubclass(member, Policy)
    return is_policy and not inspect.isabstract(member) and member is not Prepared

"""Finds the parts of another package that pirc hooks into."""

import functools
import importlib
import importlib.util
from typing import Any, NamedTuple

from .._core import Error


class Client(NamedTuple):
    package: str
    tested: str

    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.package) is not None

    def module(self, name: str, hooks: str) -> Any:
        """Imports a module of the package, which must have each of the dotted names in `hooks`."""
        advice = f"pip install '{self.package}=={self.tested}.*'"
        if not self.is_installed():
            raise Error(f"{self.package} is not installed: {advice}")
        path = missing = f"{self.package}.{name}"
        try:
            module = importlib.import_module(path)
            for hook in hooks.split():
                missing = f"{path}.{hook}"
                functools.reduce(getattr, hook.split("."), module)
        except (ImportError, AttributeError) as error:
            raise Error(
                f"pirc needs {missing}, and cannot get it: {error}. "
                f"It is tested with {self.package} {self.tested}: {advice}"
            ) from error
        return module

"""Import a module only when it is needed. Start-up is most of what a command costs, and an idle gateway stays small."""

import importlib
from typing import Generic, TypeVar

T = TypeVar("T")

_loaded: set[str] = set()


async def load(*modules: str) -> None:
    """Import on a thread, so that the `import` statement which follows reads no file on the event loop."""
    if missing := [name for name in modules if name not in _loaded]:
        import asyncio

        await asyncio.to_thread(list, map(importlib.import_module, missing))
        _loaded.update(missing)


class Lazy(Generic[T]):
    """A table's entry that names a value in one of our modules, as "package.module:name"."""

    def __init__(self, reference: str) -> None:
        module, _, self._name = reference.partition(":")
        self._module = f"openclaw_cli.{module}"

    def get(self) -> T:
        """The value, imported on this thread."""
        value: T = getattr(importlib.import_module(self._module), self._name)
        return value

    async def load(self) -> T:
        """The value, imported off the event loop."""
        await load(self._module)
        return self.get()

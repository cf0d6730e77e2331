"""What every part of `Model` stands on."""

from functools import cached_property
from typing import Any

from . import _pickles
from ._core import call


class Bound:
    """A recipe of plain values, which is all that a pickle holds, and the core's model that is made from it."""

    def _restore(self, recipe: dict[str, Any]) -> None:
        self._recipe = recipe

    @cached_property
    def _handle(self) -> object:
        """Binds on first use, so that opening a pickled fit does not run its model's `transformed data`."""
        handle = call("model", **{name: it for name, it in self._recipe.items() if name != "handlers"})
        for handler in self._recipe.get("handlers", ()):
            handle = call("handle", model=handle, **handler)
        return handle

    @cached_property
    def _about(self) -> dict[str, Any]:
        return dict(call("describe_model", model=self._handle))

    def __getstate__(self) -> dict[str, Any]:
        return _pickles.stamped(**self._recipe)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(_pickles.current(state))

"""A progress bar, on one line so that a terminal and a notebook show it alike."""

import builtins
import sys
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

_FORMAT = "{desc:8} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} {unit}, {remaining} left"
_ENDLESS_FORMAT = "{desc:8} {n_fmt} {unit}"


def is_wanted(progress: bool | None) -> bool:
    """Whether to show a bar: by default, only if someone is watching."""
    if progress is None:
        return hasattr(builtins, "__IPYTHON__") or (sys.stderr is not None and sys.stderr.isatty())
    return progress


class Bar:
    """Appears when it is first shown, so a quick run pays nothing for it."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._bar: tqdm[NoReturn] | None = None

    def show(self, phase: str, done: int, total: int) -> None:
        if self._bar is None:
            from tqdm import tqdm

            # Its monitor is a thread, which Pyodide cannot start.
            unmonitored = type("Bar", (tqdm,), {"monitor_interval": 0})
            form = _FORMAT if total else _ENDLESS_FORMAT
            self._bar = unmonitored(
                desc=phase, initial=done, total=total, unit=self._unit, bar_format=form, miniters=0, leave=False
            )
        self._bar.desc = phase
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class StepBar(Bar):
    """Counts the steps of one run, whose total is 0 if it is not known."""

    def __call__(self, _chain: int, done: int, _warmup: int, total: int) -> None:
        self.show("fitting", done, total)


class ChainBar(Bar):
    """Adds up the steps of some chains."""

    def __init__(self, chains: int) -> None:
        super().__init__("steps")
        self._chains = chains
        self._done: dict[int, int] = {}

    def __call__(self, chain: int, done: int, warmup: int, total: int) -> None:
        self._done[chain] = done
        phase = "warmup" if min(self._done.values()) < warmup else "sampling"
        self.show(phase, sum(self._done.values()), self._chains * total)

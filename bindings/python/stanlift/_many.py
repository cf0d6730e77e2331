"""Fits one program to many data sets, on any executor."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from . import _progress
from ._core import call
from ._errors import ArgumentError, warn
from ._model import Model
from ._source import Source, gather
from ._values import Data, PathLike, plain_data

_METHODS = ("sample", "optimize", "laplace", "pathfinder", "svi")


class Executor(Protocol):
    """A `concurrent.futures.Executor`, or whatever else submits as one does, such as Dask's `Client`."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


@dataclass(frozen=True)
class _Task:
    """All that a worker needs beside one data set and its seed."""

    source: Source
    method: str
    options: dict[str, Any]
    then: Callable[[Any], Any] | None


class _Deferred:
    """In place of a future, a call that is made when its result is asked for."""

    def __init__(self, function: Callable[..., Any], /, *arguments: Any) -> None:
        self.result = partial(function, *arguments)


def fit_many(
    code: str | None = None,
    datasets: Iterable[Data] = (),
    *,
    executor: Executor | None = None,
    method: str = "sample",
    then: Callable[[Any], Any] | None = None,
    seed: int = 0,
    file: PathLike | None = None,
    includes: Mapping[str, str] | None = None,
    include_paths: Sequence[PathLike] | PathLike = (),
    progress: bool | None = None,
    **options: Any,
) -> list[Any]:
    """Fit a program to each data set, and give the results in order. One that fails gives its exception instead.

    Result `i` is `Model(code, datasets[i], seed=seed + i).sample(**options)`, or that of another `method`, wherever it
    ran. `then` is applied to it on the worker, so that only what is wanted comes back. Files are read here, so workers
    need only this package. Without an `executor`, the fits run in turn.
    """
    source = gather(code, file, includes, include_paths)
    warn(call("check", progress=None, **source), depth=1)
    task = _Task(source, method, _checked(method, options, is_spread=executor is not None), then)
    if isinstance(datasets, Mapping | str):
        raise ArgumentError("`datasets` must hold several data sets; fit one with `Model`")

    submit = _Deferred if executor is None else executor.submit
    futures: list[Any] = []
    results = []
    try:
        for own_seed, data in enumerate(datasets, seed):
            futures.append(_attempt(lambda data, seed: submit(_fit, task, plain_data(data), seed), data, own_seed))
        with closing(_progress.Bar("fits")) as bar:
            for future in futures:
                results.append(future if isinstance(future, Exception) else _attempt(future.result))
                if _progress.is_wanted(progress):
                    bar.show(method, len(results), len(futures))
    finally:
        # After Ctrl-C, the fits that have not begun must not hold up the executor.
        for future in futures[len(results) :]:
            if not isinstance(future, Exception | _Deferred):
                future.cancel()

    if failed := [index for index, result in enumerate(results) if isinstance(result, Exception)]:
        first = f"The first is number {failed[0]}, with {type(results[failed[0]]).__name__}: {results[failed[0]]}"
        warn([f"{len(failed)} of {len(results)} fits failed, and their results are exceptions. {first}"], depth=1)
    return results


def _checked(method: str, options: dict[str, Any], is_spread: bool) -> dict[str, Any]:
    """The options of each fit. A mistake in their names is raised here, and not once for each data set."""
    if method not in _METHODS:
        raise ArgumentError(f"`method` must be one of {', '.join(_METHODS)}, but is {method!r}")
    signature = inspect.signature(getattr(Model, method))
    signature.bind(None, **options)
    usual = {"progress": False, "threads": 1 if is_spread else None}
    return {name: value for name, value in usual.items() if name in signature.parameters} | options


def _fit(task: _Task, data: Any, seed: int) -> Any:
    model = Model.__new__(Model)
    model._restore({**task.source, "data": data, "seed": seed})
    result = getattr(model, task.method)(**task.options)
    return result if task.then is None else task.then(result)


def _attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except Exception as error:  # noqa: BLE001 - whatever ends one fit must not lose the others
        return error

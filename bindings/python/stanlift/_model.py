"""A program bound to its data."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _pickles, _progress
from ._core import Density, call
from ._errors import ArgumentError, warn
from ._fit import Fit, Mode
from ._results import Site, Text, Trace
from ._source import gather
from ._values import Data, PathLike, as_point, plain, plain_data

Start: TypeAlias = Literal["pathfinder"] | float | Data | Fit | Mode | ArrayLike
Init: TypeAlias = Start | Sequence[Start] | None


@dataclass(frozen=True)
class Variable:
    """A parameter, transformed parameter or generated quantity."""

    block: str
    kind: Literal["int", "real", "complex", "tuple"]
    shape: tuple[int, ...]


class Model:
    """A Stan program bound to its data. Threads may share it.

    Give the program as `code` or as a `file`. `#include` looks in `includes`, which maps paths to text, then in
    `include_paths`, then beside the file. `data` is a mapping, a data frame, or JSON as a path or as text.
    `seed` decides the random numbers of `transformed data`, and is each algorithm's seed unless it is given one.
    """

    def __init__(
        self,
        code: str | None = None,
        data: Data | None = None,
        *,
        file: PathLike | None = None,
        includes: Mapping[str, str] | None = None,
        include_paths: Sequence[PathLike] | PathLike = (),
        seed: int = 0,
        backend: str | None = None,
        passes: Sequence[str] | None = None,
        skip_passes: Sequence[str] = (),
    ) -> None:
        options = plain({"seed": seed, "backend": backend, "passes": passes, "skip_passes": skip_passes})
        self._restore({**gather(code, file, includes, include_paths), "data": plain_data(data), **options})
        warn(self._about["warnings"], depth=1)

    def _restore(self, recipe: dict[str, Any]) -> None:
        self._recipe = recipe
        self._densities: dict[tuple[bool, bool], Density] = {}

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

    @property
    def code(self) -> str:
        """The text of the program."""
        return Text(self._recipe["code"])

    @property
    def dim(self) -> int:
        """The number of unconstrained parameters."""
        return int(self._about["dim"])

    @property
    def columns(self) -> list[str]:
        """The names of a draw's numbers, as Stan CSV spells and orders them."""
        return list(self._about["columns"])

    @property
    def variables(self) -> dict[str, Variable]:
        """The parameters, transformed parameters and generated quantities, in order."""
        return {it["name"]: Variable(it["block"], it["kind"], tuple(it["shape"])) for it in self._about["variables"]}

    def sample(
        self,
        *,
        chains: int = 4,
        warmup: int = 300,
        draws: int = 1000,
        seed: int | None = None,
        threads: int | None = None,
        init: Init = None,
        target_accept: float | None = None,
        max_tree_depth: int = 10,
        metric: Literal["auto", "diagonal", "low-rank"] = "auto",
        adaptation: Fit | Sequence[Mapping[str, Any]] | None = None,
        thin: int = 1,
        save_warmup: bool = False,
        variables: str | Sequence[str] | None = None,
        progress: bool | None = None,
    ) -> Fit:
        """Sample the posterior with NUTS. The draws do not depend on `threads`, which defaults to the number of cores.

        `init` is a radius around zero, values for some or all parameters, an earlier fit or mode, an unconstrained
        point or `"pathfinder"`, or a list with one for each chain. `adaptation` reuses a fit's step sizes and metrics.
        If sampling fails or is interrupted, the exception's `fit` holds the draws so far.
        """
        with closing(_progress.ChainBar(chains)) as bar:
            return self._run(
                "sample",
                bar if _progress.is_wanted(progress) else None,
                chains=chains,
                warmup=warmup,
                draws=draws,
                seed=seed,
                threads=threads,
                init=init,
                target_accept=target_accept,
                max_tree_depth=max_tree_depth,
                metric=metric,
                adaptation=adaptation,
                thin=thin,
                save_warmup=save_warmup,
                variables=variables,
            )

    def optimize(
        self,
        *,
        jacobian: bool = False,
        seed: int | None = None,
        init: Init = None,
        iterations: int = 10_000,
        history: int = 30,
        tolerance: float = 1e-12,
    ) -> Mode:
        """Find a mode by L-BFGS: on the constrained scale, or with the `jacobian` on the unconstrained one."""
        ascent = {"iterations": iterations, "history": history, "tolerance": tolerance}
        return Mode(self._run("optimize", None, jacobian=jacobian, seed=seed, init=init, **ascent))

    def laplace(
        self,
        *,
        draws: int = 1000,
        jacobian: bool = True,
        seed: int | None = None,
        threads: int | None = None,
        init: Init = None,
        iterations: int = 10_000,
        history: int = 30,
        tolerance: float = 1e-12,
    ) -> Fit:
        """Find a mode as `optimize` does, and draw from the normal distribution that has the curvature there."""
        ascent = {"iterations": iterations, "history": history, "tolerance": tolerance}
        return self._run(
            "laplace", None, draws=draws, jacobian=jacobian, seed=seed, threads=threads, init=init, **ascent
        )

    def pathfinder(
        self,
        *,
        draws: int = 1000,
        paths: int = 4,
        seed: int | None = None,
        threads: int | None = None,
        init: Init = None,
        iterations: int = 1000,
        history: int = 10,
        elbo_draws: int = 25,
        resample: bool = True,
    ) -> Fit:
        """Draw from an approximation to the posterior by multi-path Pathfinder."""
        search = {"iterations": iterations, "history": history, "elbo_draws": elbo_draws, "resample": resample}
        return self._run("pathfinder", None, draws=draws, paths=paths, seed=seed, threads=threads, init=init, **search)

    def svi(
        self,
        guide: Literal["delta", "normal", "full-rank", "low-rank", "iaf", "program"] | None = None,
        *,
        draws: int = 1000,
        seed: int | None = None,
        threads: int | None = None,
        resume: Fit | bytes | PathLike | None = None,
        init: Init = None,
        search: int | None = None,
        rank: int | None = None,
        flows: int | None = None,
        hidden: int | None = None,
        steps: int | None = None,
        step_size: float | None = None,
        particles: int | None = None,
        batch: Mapping[str, int] | None = None,
        anneal: int | None = None,
        anneal_from: float = 0.1,
        beta1: float = 0.9,
        beta2: float = 0.999,
        decay: float = 1.0,
        weight_decay: float = 0.0,
        clip: float | None = None,
        progress: bool | None = None,
    ) -> Fit:
        """Fit a guide by stochastic variational inference, and draw from it.

        The default guide is the program's own, or else `normal`. By default the run chooses its `step_size` and
        `steps`. `batch={"N": 128}` takes minibatches of a size in the data. The fit's `details["store"]` is a
        safetensors file; `resume` takes those bytes, their path or the fit. After Ctrl-C the exception's `fit` has it.
        """
        store = Path(resume).read_bytes() if isinstance(resume, str | os.PathLike) else resume
        form = {"guide": guide, "rank": rank, "flows": flows, "hidden": hidden, "init": init, "search": search}
        adam = {"beta1": beta1, "beta2": beta2, "decay": decay, "weight_decay": weight_decay, "clip": clip}
        course = {"steps": steps, "step_size": step_size, "anneal": anneal, "anneal_from": anneal_from}
        with closing(_progress.StepBar("steps")) as bar:
            return self._run(
                "svi",
                bar if _progress.is_wanted(progress) else None,
                draws=draws,
                seed=seed,
                threads=threads,
                resume=store,
                particles=particles,
                batch=batch,
                **form,
                **adam,
                **course,
            )

    def generate(self, fit: Fit | Mode, *, seed: int | None = None, threads: int | None = None) -> Fit:
        """Run this program's generated quantities at each draw of a fit that has the same parameters."""
        return self._run("generate", None, fit=fit, seed=seed, threads=threads)

    def prior_predictive(
        self,
        *,
        chains: int = 4,
        draws: int = 1000,
        seed: int | None = None,
        threads: int | None = None,
        target_accept: float | None = None,
    ) -> Fit:
        """Draw the parameters from their prior, then the observed data. `details["exact"]` is false if NUTS was needed."""
        options = {"seed": seed, "threads": threads, "target_accept": target_accept}
        return self._run("prior_predictive", None, chains=chains, draws=draws, **options)

    def posterior_predictive(self, fit: Fit | Mode, *, seed: int | None = None) -> Fit:
        """Draw the observed data afresh at each draw of a fit. Arguments always see the data that were observed."""
        return self._run("posterior_predictive", None, fit=fit, seed=seed)

    def condition(self, values: Data | None = None, /, **named: Any) -> "Model":
        """The model in which these values are observed."""
        return self._handled("condition", values=_either(values, named))

    def do(self, values: Data | None = None, /, **named: Any) -> "Model":
        """The model in which these variables are set, and have no distributions."""
        return self._handled("do", values=_either(values, named))

    def substitute(self, values: Data | None = None, /, **named: Any) -> "Model":
        """The model in which these variables are set, and their distributions stay in the prior."""
        return self._handled("substitute", values=_either(values, named))

    def replay(self, trace: Trace | Data) -> "Model":
        """The model in which the parameters that are not observed have the values of a trace."""
        return self._handled("replay", values=plain_data(trace.values if isinstance(trace, Trace) else trace))

    def block(self, *names: str) -> "Model":
        """The model without these sites."""
        return self._handled("block", names=plain(names))

    def mask(self, flags: Data | None = None, /, **named: Any) -> "Model":
        """The model that scores a site only where its flag is true. Give one flag, or one for each element."""
        return self._handled("mask", values=_either(flags, named))

    def scale(self, factors: Data | None = None, /, **named: Any) -> "Model":
        """The model whose log densities are multiplied. Give a site one factor, or one for each element."""
        return self._handled("scale", values=_either(factors, named))

    def seed(self, seed: int) -> "Model":
        """The model in which the parameters that have no value yet are one draw from their prior."""
        return self._handled("seed", seed=plain(seed))

    def _handled(self, handler: str, **argument: object) -> "Model":
        step: dict[str, Any] = {"handler": handler, **argument}
        model = Model.__new__(Model)
        model._restore({**self._recipe, "handlers": [*self._recipe.get("handlers", ()), step]})
        model._handle = call("handle", model=self._handle, **step)
        return model

    def trace(self, point: ArrayLike = ()) -> Trace:
        """The value of each site at an unconstrained point, and the log density of each of its observations."""
        sites = call("trace", model=self._handle, point=as_point(point))
        return Trace(
            [Site(**{**it, "value": None if it["value"] is None else _unwrapped(it["value"])}) for it in sites]
        )

    def _run(self, method: str, bar: _progress.ChainBar | _progress.StepBar | None, /, **options: object) -> Fit:
        """Run one of the core's algorithms."""
        arguments = {name: _plain_init(it) if name == "init" else _plain_option(it) for name, it in options.items()}
        try:
            fit = Fit(call(method, progress=bar, model=self._handle, **arguments), self)
        except BaseException as error:
            if handle := vars(error).get("fit"):
                vars(error)["fit"] = Fit(handle, self)
            raise
        warn(fit._about["warnings"], depth=2)
        return fit

    def log_density(self, point: ArrayLike, *, jacobian: bool = True, constants: bool = False) -> float:
        """The log density at an unconstrained point. `constants` keeps the terms that `~` drops."""
        density = self._usual_density if jacobian is True and constants is False else self._density(jacobian, constants)
        return density.value(point)

    def log_density_gradient(
        self, point: ArrayLike, *, jacobian: bool = True, constants: bool = False
    ) -> tuple[float, NDArray[np.float64]]:
        """The log density at an unconstrained point, and its gradient."""
        density = self._usual_density if jacobian is True and constants is False else self._density(jacobian, constants)
        return density.gradient(point)

    @cached_property
    def _usual_density(self) -> Density:
        """Saves a look-up that takes longer than a small model's gradient."""
        return self._density(jacobian=True, constants=False)

    def _density(self, jacobian: bool, constants: bool) -> Density:
        if density := self._densities.get((jacobian, constants)):
            return density
        if not {jacobian, constants} <= {False, True}:
            raise ArgumentError("`jacobian` and `constants` must be true or false")
        return self._densities.setdefault((jacobian, constants), Density(self._handle, bool(jacobian), bool(constants)))

    def constrain(self, point: ArrayLike, *, seed: int | None = None) -> dict[str, Any]:
        """The variables at an unconstrained point. `seed` decides the random numbers of the generated quantities."""
        draw = call("constrain", model=self._handle, point=as_point(point), seed=plain(seed))
        if draw["rejection"] is not None:
            warn([f"the generated quantities are NaN: {draw['rejection']}"], depth=1)
        return {name: _unwrapped(value) for name, value in draw["values"].items()}

    def unconstrain(self, values: Data | ArrayLike) -> NDArray[np.float64]:
        """The unconstrained point of the parameters, given by name or as their `columns` in a flat array."""
        return np.asarray(call("unconstrain", model=self._handle, values=plain_data(values)))

    def explain(self) -> str:
        """Say what the compiler made of each line, and where the gradient's time goes."""
        return Text(call("explain", model=self._handle))

    def emit(self, function: str = "gradient", *, format: str = "ir", after: str | None = None) -> str | bytes:
        """The IR or the code of one of the model's functions. `after` names a pass, or is `lower` or `all`."""
        code = call("emit", model=self._handle, **plain({"function": function, "format": format, "after": after}))
        return code if isinstance(code, bytes) else Text(code)

    def _given_arrays(self) -> dict[str, NDArray[Any]]:
        """The data that are arrays of numbers."""
        setters = [it for it in self._recipe.get("handlers", ()) if it["handler"] in ("condition", "do", "substitute")]
        given: dict[str, Any] = {}
        for data in [self._recipe["data"] or {}, *(it["values"] for it in setters)]:
            try:
                given |= plain(json.loads(data)) if isinstance(data, str) else data
            except ValueError:  # Stan's JSON has more words for infinity than Python's.
                return {}
        return {name: np.array(value) for name, value in given.items() if isinstance(value, np.ndarray)}

    def __repr__(self) -> str:
        return f"<stanlift.Model {self._recipe['name']}, dim {self.dim}>"

    def __getstate__(self) -> dict[str, Any]:
        return _pickles.stamped(**self._recipe)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(_pickles.current(state))


def _either(values: Data | None, named: dict[str, Any]) -> object:
    if values is not None and named:
        raise ArgumentError("give the values together or as keywords, but not both")
    return plain_data(named if values is None else values)


def _plain_option(value: object) -> object:
    if isinstance(value, bytes):
        return value
    value = value.fit if isinstance(value, Mode) else value
    return value._handle if isinstance(value, Fit) else plain(value)


def _plain_init(init: object) -> object:
    if isinstance(init, list | tuple):
        return list(map(_plain_init, init))
    if isinstance(init, Fit | Mode) or (isinstance(init, str) and init == "pathfinder"):
        return _plain_option(init)
    return plain_data(init)


def _unwrapped(value: Any) -> Any:
    """A scalar in place of an array without dimensions."""
    return tuple(map(_unwrapped, value)) if isinstance(value, tuple) else value[()]

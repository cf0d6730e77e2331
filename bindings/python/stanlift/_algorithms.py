"""The methods of `Model` that give a fit."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

from numpy.typing import ArrayLike

from . import _progress
from ._bound import Bound
from ._core import call
from ._errors import warn
from ._fit import Fit, Mode
from ._values import Data, PathLike, plain, plain_data

if TYPE_CHECKING:
    from ._model import Model

Start: TypeAlias = Literal["pathfinder"] | float | Data | Fit | Mode | ArrayLike
Init: TypeAlias = Start | Sequence[Start] | None


class Algorithms(Bound):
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

    def _run(self, method: str, bar: _progress.ChainBar | _progress.StepBar | None, /, **options: object) -> Fit:
        """Run one of the core's algorithms."""
        arguments = {name: _plain_init(it) if name == "init" else _plain_option(it) for name, it in options.items()}
        model = cast("Model", self)
        try:
            fit = Fit(call(method, progress=bar, model=self._handle, **arguments), model)
        except BaseException as error:
            if handle := vars(error).get("fit"):
                vars(error)["fit"] = Fit(handle, model)
            raise
        warn(fit._about["warnings"], depth=2)
        return fit


def _plain_option(value: object) -> object:
    if isinstance(value, bytes):
        return value
    value = value.fit if isinstance(value, Mode) else value
    return value._handle if isinstance(value, Fit) else plain(value)


def _plain_init(init: object) -> object:
    return list(map(_plain_start, init)) if isinstance(init, list | tuple) else _plain_start(init)


def _plain_start(start: object) -> object:
    if isinstance(start, Fit | Mode) or (isinstance(start, str) and start == "pathfinder"):
        return _plain_option(start)
    return plain_data(start)

"""A Stan compiler and sampler: source and data to posterior draws, with no C++ toolchain.

>>> import stanlift
>>> code = "data { vector[3] y; } parameters { real mu; } model { y ~ normal(mu, 1); }"
>>> fit = stanlift.Model(code, {"y": [1.5, 2.0, 2.5]}).sample(seed=1)
>>> fit["mu"].shape
(4, 1000)
"""

from ._core import VERSION as __version__
from ._errors import ArgumentError, DataError, ProgramError, RejectionError, RunError, StanError, StanWarning
from ._fit import Fit, Mode, read_csv
from ._many import fit_many
from ._model import Model, Variable
from ._results import Loo, Site, Summary, Trace

__all__ = [
    "ArgumentError",
    "DataError",
    "Fit",
    "Loo",
    "Mode",
    "Model",
    "ProgramError",
    "RejectionError",
    "RunError",
    "Site",
    "StanError",
    "StanWarning",
    "Summary",
    "Trace",
    "Variable",
    "__version__",
    "fit_many",
    "read_csv",
]

# Pickles and tracebacks then name the package, and not its private modules, which may move.
for _exported in map(globals().get, __all__):
    if isinstance(_exported, type):
        _exported.__module__ = __name__

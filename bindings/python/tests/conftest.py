"""The tests in `portable` run under Pyodide too; those in `native` need threads, processes or other packages."""

import numpy as np
import pytest

import stanlift

REGRESSION = """
data { int N; vector[N] x; vector[N] y; }
parameters { real a; real b; real<lower=0> sigma; }
model {
  a ~ normal(0, 5);
  b ~ normal(0, 5);
  sigma ~ exponential(1);
  y ~ normal(a + b * x, sigma);
}
"""


@pytest.fixture(scope="session")
def code():
    return REGRESSION


@pytest.fixture(scope="session")
def data():
    x = np.linspace(-1, 1, 40)
    return {"N": 40, "x": x, "y": 1 + 2 * x + np.random.default_rng(0).normal(0, 0.5, 40)}


@pytest.fixture(scope="session")
def model(code, data):
    return stanlift.Model(code, data)


@pytest.fixture(scope="session")
def fit(model):
    return model.sample(seed=1)


@pytest.fixture(scope="session")
def shapely():
    """A fit with a variable of each kind, whose numbers spell their own indices."""
    code = """
    parameters { real mu; }
    model { mu ~ std_normal(); }
    generated quantities {
      array[2] matrix[3, 4] m;
      array[2, 3] int k = {{11, 12, 13}, {21, 22, 23}};
      complex_vector[2] z = [1 + 2i, 3 + 4i]';
      array[2, 3] tuple(int, tuple(vector[2], complex)) t;
      vector[0] nothing;
      for (a in 1:2) for (b in 1:3) {
        t[a, b] = (k[a, b], ([a, b]', to_complex(a, b)));
        for (c in 1:4) m[a, b, c] = 100 * a + 10 * b + c;
      }
    }"""
    return stanlift.Model(code).sample(chains=2, draws=5, save_warmup=True)

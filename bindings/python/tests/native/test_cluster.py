import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import stanlift

CALIBRATION = """
transformed data {
  real truth = normal_rng(0, 1);
  array[10] real y = normal_rng(rep_vector(truth, 10), 1);
}
parameters { real mu; }
model { mu ~ std_normal(); y ~ normal(mu, 1); }
generated quantities { int below = mu < truth; }
"""


def test_calibration_survives_a_killed_worker(tmp_path):
    datasets, options, killed = [{}] * 200, {"chains": 1, "draws": 990, "thin": 10}, tmp_path / "killed"

    def die_once(fit):
        if fit.details["seed"] == 100 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return fit

    addresses = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **addresses)
    with cluster, Client(cluster) as client:
        fits = stanlift.fit_many(CALIBRATION, datasets, executor=client, then=die_once, **options)
        few = stanlift.fit_many(CALIBRATION, datasets[:3], executor=client.get_executor(), **options)
    assert killed.exists()
    assert fits == stanlift.fit_many(CALIBRATION, datasets, **options)
    assert few == fits[:3]
    # The ranks are uniform: 18.5 is the 99.9% quantile of chi-squared with four degrees of freedom.
    counts = np.bincount([fit["below"].sum() // 20 for fit in fits], minlength=5)
    assert ((counts - 40) ** 2 / 40).sum() < 18.5


@pytest.mark.parametrize(
    "make", [ThreadPoolExecutor, lambda workers: ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))]
)
def test_standard_executors(make, code, data):
    with make(2) as executor, pytest.warns(stanlift.StanWarning, match="1 of 3 fits failed"):
        first, failure, last = stanlift.fit_many(code, [data, {}, data], executor=executor)
    assert [first, last] == stanlift.fit_many(code, [data] * 3)[::2]
    assert isinstance(failure, stanlift.DataError)
    assert failure.line == 2

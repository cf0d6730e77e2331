"""Threads, Ctrl-C and progress."""

import os
import pty
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

PATIENCE = 120
NORMAL = "parameters { real x; } model { x ~ std_normal(); }"
STUCK = 'parameters { real x; } model { print("running"); while (x < 9) {} }'
ENDLESS = "Model(NORMAL).sample(draws=2**30, thin=1000)"


def python(script, **streams):
    prelude = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {NORMAL=!r}; {STUCK=!r}"
    return subprocess.Popen([sys.executable, "-u", "-c", f"from stanlift import Model; {prelude}\n{script}"], **streams)


@pytest.mark.parametrize(
    "call",
    [
        """Model('transformed data { print("running"); while (1) {} }')""",
        "Model(STUCK).sample(chains=1)",
        """Model(NORMAL + 'generated quantities { print("running"); for (k in 1:10000000) real y = normal_rng(0, 1); }'
        ).laplace(draws=10**6)""",
        *(f"Model(STUCK).{call}" for call in ["optimize()", "svi()", "log_density([0])", "log_density_gradient([0])"]),
        """Model(NORMAL + 'generated quantities { print("running"); while (1) {} }').constrain([0])""",
    ],
)
def test_ctrl_c_stops_any_call_and_leaves_python_usable(call):
    script = f"try: {call}\nexcept KeyboardInterrupt: print(Model(NORMAL).sample().shape)"
    with python(script, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=PATIENCE)[0].endswith("(4, 1000)\n")
        finally:
            child.kill()


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_draws():
    screen, terminal = pty.openpty()
    script = f"try: {ENDLESS}\nexcept KeyboardInterrupt as stop: print(stop.fit['x'].size > 0)"
    environment = {**os.environ, "TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    with python(script, stdout=subprocess.PIPE, stderr=terminal, env=environment) as child:
        os.close(terminal)
        try:
            shown = b""
            while b"sampling" not in shown:
                shown += os.read(screen, 1000)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=PATIENCE)[0] == b"True\n"
        finally:
            child.kill()
            os.close(screen)


def test_other_threads_run_meanwhile():
    script = f"""
import threading, time
threading.Thread(target=lambda: {ENDLESS}, daemon=True).start()
time.sleep(0.5)
print("alive")"""
    with python(script, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            assert (*child.communicate(timeout=PATIENCE), child.returncode) == (b"alive\n", b"", 0)
        finally:
            child.kill()


def test_threads_share_a_model(model, fit):
    points = np.random.default_rng(0).normal(size=(2000, 3))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: model.sample(seed=1), range(4))) == [fit] * 4
        np.testing.assert_equal(
            list(pool.map(model.log_density_gradient, points)), list(map(model.log_density_gradient, points))
        )

import pytest
from pyodide.code import run_js
from pyodide_js import setInterruptBuffer

import stanlift


def test_an_interrupt_stops_sampling_and_leaves_the_model_usable(model):
    # Pyodide polls the first element, as JupyterLite's stop button sets it. Here SIGINT comes once, after a while.
    once = """const due = Date.now() + 500;
    let sent = false;
    ({ get 0() { return !sent && Date.now() > due && (sent = true) ? 2 : 0; }, set 0(_) {} })"""
    setInterruptBuffer(run_js(f"{{ {once} }}"))
    try:
        with pytest.raises(KeyboardInterrupt):
            model.sample(draws=2**30, thin=1000)
    finally:
        setInterruptBuffer(None)
    assert isinstance(model.sample(), stanlift.Fit)

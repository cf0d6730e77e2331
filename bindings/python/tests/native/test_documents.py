"""Runs the guide's examples and the notebook."""

import doctest
import re
import runpy
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import stanlift

ROOT = Path(__file__).parents[4]


@pytest.mark.filterwarnings("error:.*fits failed")
def test_the_guide(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    guide = (ROOT / "docs" / "python.md").read_text().split("## JupyterLite")[0]
    examples = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    assert examples
    Path("guide.py").write_text("\n".join(examples))
    runpy.run_path("guide.py", run_name="__main__")


def test_the_docstring():
    assert doctest.testmod(stanlift) == (0, 4)


def run(notebook, folder):
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_notebook(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "eight_schools.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    shown = [output.get("data", {}) for output in run(notebook, tmp_path)]
    assert sum("image/png" in data for data in shown) >= 2
    assert any("<td>tau</td>" in data.get("text/html", "") for data in shown)


def test_a_notebook_shows_progress_and_prints(tmp_path):
    cell = """import contextlib, stanlift, sys, time
class Slow:
    def write(self, text, write=sys.stdout.write):
        time.sleep(0.1)
        write(text)
with contextlib.redirect_stdout(Slow()):
    stanlift.Model('generated quantities { print("drawn"); }').sample(chains=1, draws=5)"""
    outputs = run(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)]), tmp_path)
    text = "".join(output["text"] for output in outputs)
    assert "/5 steps" in text
    assert text.count("drawn") == 5

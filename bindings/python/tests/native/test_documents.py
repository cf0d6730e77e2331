"""Runs the examples of every page of the manual, and the notebook.

A page's blocks run in order, in one folder. One whose fence has a second word, such as `no_run`, is left out.
"""

import doctest
import json
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import stanlift

ROOT = Path(__file__).parents[4]
PAGES = ["README.md", "ARCHITECTURE.md", "bindings/js/README.md", *(f"docs/{it.name}" for it in ROOT.glob("docs/*.md"))]
# Text that begins with a prompt.
TRANSCRIPT = r"text(?=\n\$ )"

# What the pages mean by `model.stan` and `predict.stan`.
DECLARATIONS = "data { int N; vector[N] y; } parameters { real mu; real<lower=0> sigma; }"
MODEL = f"""{DECLARATIONS} model {{ y ~ normal(mu, sigma); }}
generated quantities {{ vector[N] log_lik; for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | mu, sigma); }}"""
PREDICTION = f"{DECLARATIONS} generated quantities {{ real next = normal_rng(mu, sigma); }}"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, language)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "model.stan").write_text(MODEL)
    (tmp_path / "predict.stan").write_text(PREDICTION)
    for seed, name in enumerate(["data", "train", "test"]):
        data = {"N": 200, "y": np.random.default_rng(seed).normal(size=200).tolist()}
        (tmp_path / f"{name}.json").write_text(json.dumps(data))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(os.environ["STANLIFT"]).parent), prepend=os.pathsep)


def shell(script):
    script = script.replace("cargo run --release -- ", "stanlift ")
    return subprocess.run(["sh", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


@pages_with("sh")
def test_commands(page, folder):
    shell("".join(blocks(page, "sh")))


@pages_with(TRANSCRIPT)
def test_transcripts(page, folder):
    for command, *shown in map(str.splitlines, blocks(page, TRANSCRIPT)):
        assert set(shown) - {"..."} <= set(shell(command.removeprefix("$ ")).splitlines())


@pages_with("stan")
def test_stan(page, folder):
    for program in blocks(page, "stan"):
        Path("example.stan").write_text(program)
        shell("stanlift check example.stan")


@pytest.mark.filterwarnings("error:.*fits failed")
@pages_with("python")
def test_python(page, folder):
    Path("example.py").write_text("\n".join(blocks(page, "python")))
    runpy.run_path("example.py", run_name="__main__")


@pages_with("js")
def test_javascript(page, folder):
    Path("package.json").write_text("{}")
    subprocess.run(["npm", "install", "--offline", ROOT / "target" / "web" / "stanlift.tgz"], check=True)
    for script in blocks(page, "js"):
        Path("example.mjs").write_text(script)
        shell("node example.mjs")


@pages_with("rust")
def test_rust_is_a_doctest(page):
    assert f'include_str!("../{page}")' in (ROOT / "src" / "manual.rs").read_text()


@pytest.mark.parametrize("page", sorted(PAGES))
def test_no_block_is_overlooked(page):
    known = {"sh", "sh no_run", "stan", "python", "js", "rust", "rust ignore", "text", "ir"}
    assert set(re.findall(r"^ *```(.*)", (ROOT / page).read_text(), re.MULTILINE)[::2]) <= known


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

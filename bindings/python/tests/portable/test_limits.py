"""What is past a limit gives an error, and what is within one works."""

import numpy as np
import pytest

import stanlift

NORMAL = "parameters { real x; } model { x ~ std_normal(); }"


def gradient(code, **options):
    return stanlift.Model(code, **options).log_density_gradient([1])[1][0]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (f"parameters {{ real x; }} model {{ target += {'(' * 100_000}x{')' * 100_000}; }}", "nest"),
        (
            "parameters { real x; } model { vector[2000000000] v = rep_vector(x, 2000000000); print(v); }",
            "too large",
        ),
        ("functions { real f(real x) { return 1 + f(x); } } parameters { real x; } model { target += f(x); }", "deep"),
        ("#include a.stan", "itself"),
    ],
    ids=["brackets", "size", "recursion", "cycle"],
)
def test_a_program_past_a_limit_leaves_python_usable(code, message):
    with pytest.raises(stanlift.StanError, match=message):
        gradient(code, includes={"a.stan": "#include b.stan", "b.stan": "#include a.stan"})
    assert gradient(NORMAL) == -1


def test_generated_programs_work():
    assert gradient(f"parameters {{ real x; }} model {{ target += {' + '.join(['x'] * 5000)}; }}") == 5000
    branches = " else ".join(f"if (x > {500 - k}) target += {k} * x;" for k in range(1, 501))
    assert gradient(f"parameters {{ real x; }} model {{ {branches} }}") == 500


def test_data_that_nest_without_end():
    cycle, record, array, deep = [], {}, np.empty(1, object), 1.0
    cycle += [cycle, cycle]
    record["1"] = record
    array[0] = array
    for _ in range(2000):
        deep = [deep]
    for value in [cycle, record, array, deep]:
        with pytest.raises(stanlift.ArgumentError, match="nests more than 100"):
            stanlift.Model(NORMAL, {"y": value})
    with pytest.raises(stanlift.ArgumentError, match="nests more than 100"):
        stanlift.Model(NORMAL).sample(init=cycle)


@pytest.mark.parametrize(
    ("method", "options"),
    [("sample", {"draws": 10**9}), ("laplace", {}), ("pathfinder", {"draws": 10**9}), ("svi", {"guide": "full-rank"})],
)
def test_a_job_that_is_too_large(method, options):
    model = stanlift.Model("parameters { vector[100000] x; } model { x ~ std_normal(); }")
    with pytest.raises(stanlift.ArgumentError, match="GB of memory, which is more than the limit"):
        getattr(model, method)(**options)


def test_includes_stay_inside_the_callers_folders(tmp_path):
    inner = tmp_path / "inner"
    inner.mkdir()
    (tmp_path / "outer.stan").write_text(NORMAL)
    for name in ["../outer.stan", tmp_path / "outer.stan"]:
        (inner / "m.stan").write_text(f'#include "{name}"')
        with pytest.raises(stanlift.ProgramError, match="not among the files that were supplied"):
            stanlift.Model(file=inner / "m.stan")
        assert gradient(None, file=inner / "m.stan", include_paths=tmp_path) == -1


def test_sizes_in_a_header_are_not_trusted(tmp_path):
    (tmp_path / "fit.csv").write_text("x.2000000000,t:1.2000000000.0,t:2.2\n1,2,3\n")
    assert [draws.item() for draws in stanlift.read_csv(tmp_path).values()] == [1, 2, 3]

import array
import pickle
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stanlift

MATRIX = np.arange(6).reshape(2, 3)


def echo(declaration, value, **others):
    code = f"data {{ {declaration} x; }} generated quantities {{ {declaration} y = x; }}"
    return stanlift.Model(code, {"x": value, **others}).constrain([])["y"]


@pytest.mark.parametrize("declaration", ["matrix[2, 3]", "array[2, 3] int", "array[2] vector[3]"])
@pytest.mark.parametrize(
    "value",
    [
        MATRIX,
        MATRIX.tolist(),
        list(MATRIX),
        np.asfortranarray(MATRIX, dtype=float),
        MATRIX[::-1].copy()[::-1],
        MATRIX.repeat(2, axis=1)[:, ::2],
        np.ma.array(MATRIX),
        [range(3), array.array("b", [3, 4, 5])],
        *(MATRIX.astype(dtype) for dtype in ["u1", ">i4", ">f8", "f2", np.longdouble, object]),
    ],
)
def test_arrays_of_any_order_and_type(declaration, value):
    assert_array_equal(echo(declaration, value), MATRIX)


@pytest.mark.parametrize("value", [1, 1.0, True, np.True_, np.int8(1), np.float32(1), np.array(1), Fraction(1), [1]])
def test_scalars(value):
    assert echo("int", value) == 1


def test_extremes_are_exact():
    values = [np.nan, np.inf, -np.inf, 5e-324, 0.1, -3]
    assert_array_equal(echo("vector[6]", values), values)
    assert echo("int", -(2**31)) == -(2**31)
    assert echo("real", 2**70) == 2.0**70


def test_complex_numbers():
    assert echo("complex", 1 + 2j) == 1 + 2j
    values = np.asfortranarray(MATRIX + 1j * MATRIX**2, dtype=np.complex64)
    assert_array_equal(echo("complex_matrix[2, 3]", values), values)


@pytest.mark.parametrize(
    "value",
    [
        [(1, [2.0, 3.0]), (4, np.array([5.0, 6.0]))],
        [{"1": 1, "2": [2, 3]}, {2: [5, 6], 1: 4}],
        ([1, 4], [[2, 3], [5, 6]]),
        np.array([(1, [2, 3]), (4, [5, 6])], dtype=[("k", int), ("v", float, 2)]),
    ],
)
def test_arrays_of_tuples(value):
    counts, vectors = echo("array[2] tuple(int, vector[2])", value)
    assert (counts.tolist(), vectors.tolist()) == ([1, 4], [[2, 3], [5, 6]])


@pytest.mark.parametrize("value", [[], (), np.empty((0, 3))])
def test_empty_arrays(value):
    assert echo("matrix[0, 3]", value).shape == (0, 3)


@pytest.mark.parametrize(
    ("declaration", "value", "message"),
    [
        ("array[2] int", [1, 2.5], r"`x\[2\]` is 2.5 in the data, but must be a whole number"),
        ("array[1] int", np.array([2**40]), "an int must be between"),
        ("vector[2]", [1, None], r"`x\[2\]` is null"),
        ("vector[2]", np.ma.array([1, 2], mask=[0, 1]), r"`x\[2\]` is null"),
        ("vector[2]", np.array(["1", "2"]), r'`x\[1\]` is "1"'),
        ("vector[1]", np.array(["2020"], "M8[ns]"), "datetime64"),
        ("vector[2]", np.array([1j, 2j]), "is an array of size 2 x 2"),
        ("vector[2]", {1, 2}, "<set>"),
        ("real", b"1", "must be a number"),
        ("matrix[2, 2]", [[1, 2], [3]], r"`x\[2\]` is an array of size 1 .* cannot be ragged"),
        ("matrix[3, 2]", MATRIX, "it looks transposed"),
        ("tuple(int, int)", {"a": 1, "b": 2}, "only a tuple can be one"),
    ],
)
def test_bad_values_are_named(declaration, value, message):
    with pytest.raises(stanlift.DataError, match=message) as caught:
        echo(declaration, value)
    assert caught.value.line == 1


def test_what_the_program_does_not_declare_does_no_harm():
    assert echo("int", 3, labels=["a", "b"], ragged=[[1], [2, 3]], other=object(), nothing=None) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files(tmp_path, encoding):
    (tmp_path / "lib").mkdir()
    texts = {
        "é model.stan": "#include data.stan\ngenerated quantities { real y = 2 * x; } // é",
        "data.stan": "data {\n#include x.stan\n}",
        "lib/x.stan": "real x;",
        "data.json": '{"x": 4}',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
    model = stanlift.Model(file=tmp_path / "é model.stan", data=tmp_path / "data.json", include_paths=tmp_path / "lib")
    for name in texts:
        (tmp_path / name).unlink()
    assert pickle.loads(pickle.dumps(model)).constrain([]) == {"y": 8}


def test_json_text_and_includes_in_memory():
    code = "#include data.stan\ngenerated quantities { real y = x; }"
    assert stanlift.Model(code, ' {"x": 2}', includes={"data.stan": "data { real x; }"}).constrain([]) == {"y": 2}
    with pytest.raises(stanlift.ProgramError, match=r"data\.stan"):
        stanlift.Model(code)


def test_a_model_keeps_the_data_as_they_were():
    x = np.array([1.0, 2.0])
    model = stanlift.Model("data { vector[2] x; } generated quantities { real y = sum(x); }", {"x": x})
    x[0] = 100
    assert pickle.loads(pickle.dumps(model)).constrain([]) == model.constrain([]) == {"y": 3}

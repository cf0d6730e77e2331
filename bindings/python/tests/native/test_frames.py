import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import stanlift

CODE = """data { array[3] int k; vector[3] x; }
generated quantities { vector[3] y = to_vector(k) + x; }"""


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_and_columns(library):
    frame = library.DataFrame({"k": [1, 2, 3], "x": [0.5, 0.25, 0.0], "label": ["a", "b", None]})
    for data in [frame, {"k": frame["k"], "x": frame["x"]}]:
        assert_array_equal(stanlift.Model(CODE, data).constrain([])["y"], [1.5, 2.25, 3])
    code = "data { matrix[3, 2] m; } generated quantities { vector[3] y = m[:, 2]; }"
    assert_array_equal(stanlift.Model(code, {"m": frame[["k", "x"]]}).constrain([])["y"], frame["x"])


@pytest.mark.parametrize("k", [pd.Series([1, None, 3], dtype="Int64"), pl.Series([1, None, 3])])
def test_a_missing_int_is_named(k):
    with pytest.raises(stanlift.DataError, match=r"`k\[2\]`"):
        stanlift.Model(CODE, {"k": k, "x": [0, 0, 0]})


def test_summary_as_a_frame(fit):
    assert fit.summary().to_pandas().loc["b", "mean"] == pytest.approx(fit["b"].mean())

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from armwise.tables.columns.numerals import parse_number, parse_plain

marks = st.sampled_from(".,")
cells = st.text("0123456789.,-+eE _'−naif", max_size=8)


@given(st.floats(allow_nan=False, allow_infinity=False), marks)
def test_any_number_reads_back_exactly(value, mark):
    assert parse_number(repr(value).replace(".", mark), mark) == value


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_thousands(cents, style):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", style))
    assert parse_number(text, style[1]) == cents / 100


@given(st.text(max_size=12) | cells, marks)
def test_any_text_is_a_finite_number_or_none(text, mark):
    value = parse_number(text, mark)
    assert value is None or math.isfinite(value)


@given(st.lists(cells, max_size=3), marks)
def test_the_fast_path_never_disagrees_with_the_careful_one(texts, mark):
    fast = parse_plain(np.array(texts, dtype=object), mark)
    if fast is not None:
        careful = [parse_number(text.strip(), mark) if text else np.nan for text in texts]
        assert None not in careful
        np.testing.assert_array_equal(fast, careful)

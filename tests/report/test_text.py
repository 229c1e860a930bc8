import pandas as pd
import pytest

import armwise
from armwise.report.text.frame import estimate


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [(0.004, 8.0, "0.004 to 8.000"), (-8.0, -0.04, "-8.00 to -0.04"), (0.0, 8.0, "0.0 to 8.0")],
)
def test_an_interval_shows_whether_it_excludes_zero(low, high, shown):
    assert estimate((low + high) / 2, low, high)[1] == shown


def test_a_search_lists_entries_only_while_a_sheet_is_out():
    search = armwise.Search.start(None, items=pd.DataFrame({"x": ["a", "b"]}), id="x", outcome="y", seed=1)
    sheet = search.next()
    assert "`retract`" in str(search.status())
    search.record(sheet.assign(y=sheet["run"] % 5))
    assert "`retract`" not in str(search.status())

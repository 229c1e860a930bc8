"""What the charts say, read from their SVG."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise.report.pages import charts
from tests.report import examples


def chart_texts(result):
    svgs = re.findall(r"<svg.*?</svg>", result._repr_html_(), re.DOTALL)
    return [[text.strip() for text in re.findall(r"<text[^>]*>([^<]*)", svg)] for svg in svgs]


def screen(levels, sheets, batch, **options):
    rng = np.random.default_rng(0)
    search = armwise.Search.start(
        None,
        levels=levels,
        factors=list(levels),
        outcome="y",
        budget=sheets * batch,
        batch=batch,
        seed=1,
        **options,
    )
    for _ in range(sheets):
        sheet = search.next()
        search.record(sheet.assign(y=np.sqrt(sheet["a"].astype(float)) + rng.normal(0, 0.1, len(sheet))))
    return search.status()


@pytest.mark.parametrize(("centre", "width"), [(0, 1e-18), (1000, 1e-5), (0.3, 0.3), (1e20, 1e12)])
def test_each_tick_is_labelled_with_its_own_value(centre, width):
    axes = charts.intervals(["a"], [(centre, centre - width, centre + width)], ["usual"], "y").axes[0]
    labels = [float(label.get_text().replace(",", "")) for label in axes.get_xticklabels()]
    assert np.abs(labels - axes.get_xticks()).max() < width / 1000


def test_long_tick_labels_do_not_overlap():
    figure = charts.intervals(["a"], [(10_000.0002, 10_000, 10_000.0004)], ["usual"], "y")
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert not any(first.overlaps(second) for first, second in pairwise(boxes))


def test_contours_far_from_zero_have_different_labels():
    runs = pd.DataFrame([(a, b) for a in range(3) for b in range(3)], columns=["a", "b"])
    runs["y"] = 1e4 + 1e-4 * (runs.a + runs.b + np.sin(runs.index))
    surface = chart_texts(armwise.fit(runs, model="a + b", outcome="y"))[1]
    assert len({text for text in surface if text.startswith("10,000")}) > 2


def test_a_short_log_axis_has_plain_numbers():
    texts = chart_texts(screen({"a": "1.5..80 log", "b": "0..1"}, 2, 12))
    assert any(own[:4] == ["3", "10", "30", "a"] for own in texts)
    assert not any("$" in text for own in texts for text in own)


def test_a_legend_keeps_a_name_that_begins_with_an_underscore():
    status = examples.race(lambda place, noise: place / 4 + noise, ["a", "_b", "c"], noise=1, control="a")
    lifts, _, rounds, _ = chart_texts(status)
    assert "_b" in lifts
    assert "_b" in rounds


@pytest.mark.parametrize(("control", "end", "edge"), [("some", "high", 0), ("none", "low", 1)])
def test_a_ratio_with_no_events_in_one_arm_is_an_arrow_from_its_bound(control, end, edge):
    trial = pd.DataFrame({"id": range(60), "arm": ["none", "some"] * 30, "y": [0, 1, 0, 0] * 15})
    study = armwise.Study.start(None, trial=trial, id="id", arm="arm", outcome="y", seed=1)
    result = study.compare(control=control, scale="ratio")
    axes, bound = result.plot().axes[0], result.effects[end][0]
    assert [(arrow.xyann[0], arrow.xy[0]) for arrow in axes.texts] == [(bound, edge)]
    assert axes.get_xlim()[0] < min(bound, 1) < max(bound, 1) < axes.get_xlim()[1]


def test_an_interval_that_is_not_yet_bounded_fills_the_chart():
    status = examples.race(lambda place, noise: place / 4 + noise, ["a", "b"], noise=1, control="a")
    history = status.lift_history
    history.loc[history.index[0], ["lower", "upper"]] = -np.inf, np.inf
    axes = status.plot().axes[0]
    band = axes.collections[0].get_paths()[0].vertices
    first = band[band[:, 0] == history["measurements"].iloc[0], 1]
    assert first.min() < axes.get_ylim()[0] < axes.get_ylim()[1] < first.max()


def test_the_largest_plate_has_rows_past_z():
    status = screen({"a": "0..1"}, 1, 40, plate=1536)
    assert status.plate["row"].max() > 25
    assert {"A", "Y", "AA", "AE"} <= set(chart_texts(status)[-1])


def test_the_key_to_the_plates_stays_when_the_first_is_no_longer_shown():
    assert screen({"a": "0..1"}, 5, 4, plate=12)._repr_html_().count("A dot is pending") == 1


def test_a_factor_may_be_called_self():
    assert chart_texts(armwise.design(levels={"self": "0..1"}, model="self", runs=4, seed=1))

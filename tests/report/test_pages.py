"""Pages, opened in a real browser."""

import shutil
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import armwise
from armwise.report.pages.style import COLOURS
from tests.report import examples

studies = cache(examples.study_results)
PAGES = {
    **{
        f"{name}, {arms} arms": lambda name=name, arms=arms: studies(arms)[name]
        for arms in (2, 40)
        for name in ("assess", "plan", "learn")
    },
    "race, 2 items": lambda: examples.race_status(2),
    "race, 40 items": lambda: examples.race_status(40),
    "screen": examples.screen_status,
    "design": examples.run_sheet,
    "simulation": examples.simulation,
}
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll('svg text')].map(
    t => parseFloat(getComputedStyle(t).fontSize) * Math.hypot(t.getScreenCTM().a, t.getScreenCTM().b)))"""
OVERFLOW = "() => document.documentElement.scrollWidth - innerWidth"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_self_contained_legible_and_keeps_labels_as_text(name, browser, tmp_path):
    PAGES[name]().report(path := tmp_path / "report.html")
    page, requests, complaints = browser.new_page(viewport={"width": 375, "height": 700}), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.goto(path.as_uri())

    assert (requests, complaints) == ([path.as_uri()], [])
    assert page.locator("script, img, b, i").count() == 0
    assert any(label in page.text_content("main") for label in examples.AWKWARD)
    assert f"armwise {armwise.__version__}" in page.inner_text("footer")
    assert page.evaluate(OVERFLOW) <= 0
    assert 8 <= page.evaluate(SMALLEST_TEXT) < 20
    # The printable width of A4, where nothing can scroll.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 672, "height": 1000})
    assert page.evaluate(OVERFLOW) <= 0
    page.close()


def test_a_withheld_verdict_gives_each_reason_once_and_in_words():
    findings = examples.thin_study().learn()
    html = findings._repr_html_()
    assert findings.concerns
    assert html.count('class="caution"') == len(findings.cautions)
    assert all(caution in Markup(html).striptags() for caution in findings.cautions)


def test_a_plan_for_nobody_warns_of_its_guess_and_shares_out_no_arms():
    plan = examples.thin_study().plan(regret=5, preview=True)
    assert plan.size == 0
    assert "rests on a guess" in plan._repr_html_()
    assert "Who gets which arm" not in plan._repr_html_()


def test_a_search_page_states_its_confidence_exactly_and_no_chance_as_certain():
    status = examples.screen_status()
    html = replace(status, confidence=0.975, ranking=status.ranking.assign(chance=1.0))._repr_html_()
    assert "97.5% interval" in html
    assert "&gt;99%" in html


def test_a_search_page_shows_the_way_on_and_no_estimates_from_a_contradicted_model():
    status = examples.race_status(2)
    assert "The leading items" in status._repr_html_()
    html = replace(status, done=True, certified=False, reason="misfit")._repr_html_()
    assert "The leading items" not in html
    assert "Start a new search" in html


def test_a_simulation_page_says_that_runs_were_cut_off():
    items = pd.DataFrame({"name": ["A", "B"]})
    search = armwise.Search.start(None, items=items, id="name", outcome="y", noise=1, seed=1)
    assert "cut off" in search.simulate(runs=2, effect=0.001, limit=50, jobs=1)._repr_html_()


def test_commands_and_options_are_set_as_code_and_still_escaped():
    caution = "Use --correct, or `amend --drop <b>`. Item a--b stays."
    html = replace(examples.race_status(2), cautions=[caution])._repr_html_()
    assert 'Use <code class="option">--correct</code>, or <code>amend ' in html
    assert "--drop</code> &lt;b&gt;</code>. Item a--b stays." in html


def test_a_report_may_go_to_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    examples.run_sheet().report("~/report.html")
    assert (tmp_path / "report.html").exists()


def test_a_notebook_gets_html_and_a_figure():
    findings = studies(2)["learn"]
    html = findings._repr_html_()
    assert "<svg" in html
    assert "<html" not in html
    assert "<script>" not in html
    figure = findings.plot()
    assert isinstance(figure, Figure)
    assert "$5 off $20" in [tick.get_text() for tick in figure.axes[0].get_yticklabels()]
    assert not any(tick.get_parse_math() for tick in figure.axes[0].get_yticklabels())


@pytest.mark.parametrize(
    "vision",
    # Viénot, Brettel and Mollon's (1999) reductions of linear RGB for protanopes and deuteranopes.
    [
        [[0.112, 0.888, 0], [0.112, 0.888, 0], [0.004, -0.004, 1]],
        [[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]],
    ],
)
def test_the_colours_of_one_chart_stay_apart_for_colour_blind_readers(vision):
    def closest(colours):
        seen = [np.clip(np.dot(vision, np.power(to_rgb(c), 2.2)), 0, 1) ** (1 / 2.2) for c in colours]
        return min(np.linalg.norm(a - b) for a, b in combinations(seen, 2))

    assert closest(COLOURS[:4]) > 0.2 > closest(["#B5651D", "#4F8F1D", "#6B7A1D"])

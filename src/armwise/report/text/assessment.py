"""What the data in hand is worth, in words."""

from armwise.report.text.frame import assumed, describe, grid, paragraphs, percent
from armwise.report.text.study_phrases import MOST_GROUPS, arm_table, left_out, people
from armwise.results.study import Assessment

# Data worth this share of its rows has no gaps to list.
EVEN = 0.9


@describe.register
def _(result: Assessment) -> str:
    if not result.rows:
        return "There is no data in hand yet. Next, `plan` the trial's size."
    arms = result.arms.sort_values("uncertainty", ascending=False, kind="stable")
    covered = [
        "How well each arm is covered, worst first. Uncertainty is the standard error of a person's "
        f"predicted outcome, as a multiple of the outcome's noise:\n{arm_table(arms)}",
        _gaps(result),
    ]
    return paragraphs(
        _worth(result),
        ahead(result),
        *(() if result.equal_suffices and result.worth > EVEN * result.rows else covered),
        left_out(result.left_out),
        assumed(result.assumptions),
    )


def _worth(result: Assessment) -> str:
    lower = (
        "" if result.worth_lower is None else f" (at least {int(result.worth_lower):,}, with 95% confidence)"
    )
    worth = f"{'as many' if result.capped else f'about {result.worth:,.0f}'} assigned optimally{lower}"
    text = f"The data in hand, from {people(result.rows)}, is worth {worth}."
    if result.worth_paper < 1:
        return text
    return f"{text} The far more cautious index of Jörke et al. gives {result.worth_paper:,.0f}."


def ahead(result: Assessment) -> str:
    if result.equal_suffices:
        return "To learn who should get which arm, equal randomisation from here on is as good as any design."
    gain = "design pays" if result.equal_needs > 1.2 * result.further else "design has little to gain"
    return (
        f"To learn who should get which arm, {gain}: for the next {people(result.further)} it saves about "
        f"{result.equal_needs - result.further:,}, since equal randomisation would need "
        f"{result.equal_needs:,} to make the least certain predictions as precise."
    )


def _gaps(result: Assessment) -> str:
    if result.gaps.empty:
        return ""
    gaps = result.gaps.head(MOST_GROUPS)
    table = gaps.assign(share_of_pool=gaps.share_of_pool.map(percent))
    return f"The kinds of people covered worst:\n{grid(table.rename(columns={'share_of_pool': 'of people'}))}"

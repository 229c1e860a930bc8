"""Where a study stands, and what a command changed, in words."""

from armwise.report.terminal import INDENT
from armwise.report.text.frame import count, describe, grid, paragraphs
from armwise.report.text.study_phrases import arm_table, left_out, people
from armwise.results.study import Recorded, StudyStatus, Withdrawn

MOST_ENTRIES = 8
SETTING_UP = ("start", "covariates", "pilot")


@describe.register
def _(result: StudyStatus) -> str:
    headline = f"The study has {people(result.people)}, {result.outcomes:,} with an outcome"
    headline += f" and {result.pending:,} awaited." if result.pending else "."
    if result.planned is not None:
        headline += (
            f" The current plan is for {result.planned:,}, and {result.enrolled:,} have an arm under it."
        )
    elif result.outcomes:
        headline += " `compare` gives the effects, and `plan` continues the study."
    else:
        headline += " There is no plan yet."
    rule = {
        "none": "",
        "current": " The learned rule is up to date.",
        "out of date": " The learned rule is out of date.",
    }
    entries = result.entries[~result.entries.kind.isin(SETTING_UP)].tail(MOST_ENTRIES)
    what = entries.what + entries.retracted.map({True: " (retracted)", False: ""})
    listed = grid(
        entries.drop(columns="retracted").assign(what=what, time=entries.time.str[:16].str.replace("T", " "))
    )
    seed = "" if result.seed is None else f"Seed: {result.seed}\n"
    return paragraphs(
        headline + rule[result.rule],
        arm_table(result.arms),
        grid(result.waves) if len(result.waves) > 1 else "",
        left_out(result.left_out, "Unused rows of the pilot"),
        f"The latest entries, at UTC; `retract` takes one back:\n{listed}" if len(entries) else "",
        f"{seed}SHA-256 of the seed:\n{INDENT}{result.about.seed_sha256}" if seed or result.planned else "",
    )


@describe.register
def _(result: Recorded) -> str:
    done = {
        f"Added {people(result.added)}.": result.added,
        f"Recorded {count(result.recorded, 'outcome')}.": result.recorded,
        f"Corrected {count(result.corrected, 'outcome')}.": result.corrected,
        f"Blanked {count(result.blanked, 'stored outcome')} that --missing names.": result.blanked,
    }
    otherwise = "The codes in --missing hold from now on." if result.entry else "Nothing changed."
    sentences = [sentence for sentence, amount in done.items() if amount] or [otherwise]
    if result.unchanged:
        sentences.append(f"Recorded before, and the same: {result.unchanged:,}.")
    if result.blank:
        sentences.append(f"Blank, and so left as they were: {result.blank:,}.")
    awaited = f"Outcomes still awaited: {result.pending:,}." if result.pending else "No outcome is awaited."
    return paragraphs(
        " ".join(sentences), awaited + (f" This is entry {result.entry}." if result.entry else "")
    )


@describe.register
def _(result: Withdrawn) -> str:
    if result.entry is None:
        return f'Id "{result.id}" had withdrawn already. Nothing changed.'
    kept = "" if result.arm is None else f' The record that they were given "{result.arm}" stays.'
    return paragraphs(
        f'The covariates and any outcomes of id "{result.id}" are erased.{kept} The id is kept, so that '
        "they are never enrolled again.",
        "This cannot erase backups or copies of the file, exports, reports, your own tables, or what the "
        "disk keeps of deleted data. Earlier plans and rules still reflect them, in their averages.",
    )

"""What the value labels of a Stata or SPSS column say about its codes."""

import re
from collections.abc import Mapping

from armwise.tables.columns.labels import label_key
from armwise.tables.columns.numerals import NO_VALUE, is_number

_NO_ANSWER = re.compile(
    r"(system |user )?missing( data| values?)?|refus(ed|al)|(refused|declined|prefer not) to (answer|say)|"
    r"declined|do(n't|nt| not|es not|esn't) know|dk|unknown|no (answer|response|data)|skipped|"
    r"not (applicable|answered|asked|ascertained|assessed|available|done|known|measured|recorded|reported|"
    r"stated)|inapplicable|lost to follow.?up"
)
_LEADING_NUMBER = re.compile(r"[<>≤≥~$€£]?\s*([+-]?\d*[.,]?\d+)")
_USUAL_FOR_NO_ANSWER = re.compile(r"-\d+|([678])\1*|9+\d?")


def unanswered(labels: Mapping[str, str]) -> list[str]:
    """The codes whose label, such as Missing or Don't know, means no value."""
    codes = [code for code, label in labels.items() if _says_nothing(code, label)]
    rest = [code for code in labels if code not in codes]
    if len(rest) == 1 and is_number(rest[0]):
        # In {1 Accepted, 2 Refused}, Refused is one of the two answers.
        return [code for code in codes if not (is_number(code) and abs(float(code) - float(rest[0])) == 1)]
    return codes


def answers(labels: Mapping[str, str]) -> dict[str, str]:
    """The labels that are values of a number or an outcome."""
    return {code: label for code, label in labels.items() if label.casefold() not in NO_VALUE}


def set_apart(labels: Mapping[str, str]) -> list[str]:
    """The codes that stand off the scale as those for no answer do, whatever the language of their labels.

    So 8 in {1 Ja, 2 Nein, 8 weiß nicht}; but not 7 in {1 Poor, 7 Good}, nor -1 in {-1 Worse, 1 Better}.
    """
    codes = sorted((code for code in answers(labels) if code.removeprefix("-").isdecimal()), key=int)
    scale: list[int] = []
    for code in codes:
        steps = [2 * scale[-1] - scale[-2]] if scale[1:] else range(10 * len(scale))
        usual = _USUAL_FOR_NO_ANSWER.fullmatch(code) and not _LEADING_NUMBER.match(labels[code])
        if not usual or int(code) in steps or (code[0] == "-" and code[1:] in codes):
            scale.append(int(code))
    return [code for code in codes if int(code) not in scale]


def blanks(labels: Mapping[str, str]) -> list[str]:
    return [code for code, label in labels.items() if label.casefold() in NO_VALUE]


def arbitrary(labels: Mapping[str, str]) -> bool:
    """Whether the codes only count the labels off, as in {1 "0", 2 "5"}; in {1 Poor, 5 Good} they score."""
    leads = ((code, _LEADING_NUMBER.match(label)) for code, label in labels.items())
    return any(lead and label_key(lead[1]) != label_key(code) for code, lead in leads)


def agreed(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """The codes of both files, but for those that they label differently."""
    return {
        code: label
        for code, label in {**new, **old}.items()
        if label_key(new.get(code, label)) == label_key(label)
    }


def _says_nothing(code: str, label: str) -> bool:
    text = label.casefold().replace("’", "'")
    words = text.removeprefix(code).strip(" .:=-()[]")
    parts = re.split(r"\s*(?:/|,| or )\s*", words)
    # NA alone may be North America. As in a CSV file, it is no value only where a number is needed.
    return text != "na" and (
        text in NO_VALUE or all(_NO_ANSWER.fullmatch(part) or part in ("na", "ref") for part in parts)
    )

"""Setting text on a terminal, whatever users' labels hold."""

import re
import shutil
import sys
import textwrap

INDENT = "  "
# Escape sequences and direction overrides in a label could rewrite what the terminal shows.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def wrap(text: str) -> str:
    """Fit prose to the terminal. Indented lines are tables or commands, and stay whole."""
    text = harmless(text)
    if not sys.stdout.isatty():
        return text
    width = min(shutil.get_terminal_size().columns, 100)
    return "\n".join(
        line
        if line.startswith(INDENT)
        else textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
        for line in text.split("\n")
    )

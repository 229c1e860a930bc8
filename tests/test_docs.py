"""Every example in the manual runs and prints what the manual shows, and every link leads somewhere."""

import io
import re
import shlex
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from armwise.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# A page that says this shows the result of a long optimisation, which rounding can steer.
VARIES = "may differ on your processor"


def name(page):
    return str(page.relative_to(ROOT))


def printed_by(command):
    command = command.replace("\\\n", " ")
    words = shlex.split(command, comments=True)
    if words[0] != "armwise" or "|" in words:
        return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE).stdout.decode()
    screen = io.StringIO()
    redirected = words[-2] == ">"
    with redirect_stdout(io.StringIO() if redirected else screen) as output, redirect_stderr(screen):
        assert main(words[1:-2] if redirected else words[1:]) == 0, command
    if redirected:
        Path(words[-1]).write_text(output.getvalue(), encoding="utf-8")
    return screen.getvalue()


def words_of(text, varies):
    if varies:
        # Rows of tables and sheets, names in quotes or brackets, and figures.
        text = re.sub(r'^(  .*|\S*,\S*)$|"[^"]*"|\([^)]*\)|[-+<>]?\d[\d,.]*', "", text, flags=re.MULTILINE)
    return " ".join(text.split())


def shows(shown, printed, varies=False):
    """Whether `shown` is `printed`, however it is wrapped. A line of three dots stands for any lines."""
    parts = (re.escape(words_of(part, varies)) for part in re.split(r"(?m)^ *\.\.\.$", shown))
    return re.fullmatch(".*".join(parts), words_of(printed, varies)) is not None


def test_an_outdated_example_is_noticed():
    assert shows("The best is\n3.\n...\n", "The best is 3.\n\nGo on.\n")
    assert not shows("The best is 3.\n", "The best is 3.\n\nGo on.\n")
    assert not shows("The best is 3.\n...\n", "The best is 4.\n")
    assert shows('"a" has 3.\n', '"b" has 4.\n', varies=True)
    assert not shows('"a" has 3.\n', '"a" lacks 3.\n', varies=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=name
)
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace, outdated = page.read_text("utf-8"), {}, []
    for language, code in EXAMPLE.findall(text):
        if language == "python":
            exec(compile(code, name(page), "exec"), namespace)
            continue
        for command, shown in COMMAND.findall(code):
            printed = printed_by(command)
            if shown and not shows(shown, printed, VARIES in " ".join(text.split())):
                outdated.append(f"$ {command}\n{printed}")
    assert not outdated, "\n".join(outdated)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`.*?`", "", prose(page))
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"

"""Every example in the manual runs, and every link in it leads somewhere."""

import io
import re
import shlex
import subprocess
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from armwise.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


def run_command(command):
    words = shlex.split(command, comments=True)
    if words[0] != "armwise" or "|" in words:
        subprocess.run(command, shell=True, check=True)
    elif words[-2] == ">":
        with redirect_stdout(io.StringIO()) as printed:
            assert main(words[1:-2]) == 0, command
        Path(words[-1]).write_text(printed.getvalue())
    else:
        assert main(words[1:]) == 0, command


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, name(page), "exec"), namespace)
        else:
            for command in re.findall(r"^\$ (.*)", code.replace("\\\n", " "), re.MULTILINE):
                run_command(command)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []

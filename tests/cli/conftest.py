import shlex

import pytest

from armwise.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `armwise GROUP ...` in an empty folder. Returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def call(group, line, status=0):
        code = main([group, *shlex.split(line)])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return call

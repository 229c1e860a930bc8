import re

import armwise
from armwise.cli import main


def test_the_demo_shows_what_each_job_saves_and_leaves_its_files(tmp_path, capsys):
    assert main(["demo", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    savings = re.findall(r"SAVED: ([\d,]+) \w+ in place of ([\d,]+)", printed)
    assert [int(used.replace(",", "")) < 0.7 * int(usual.replace(",", "")) for used, usual in savings] == [
        True
    ] * 3
    assert len(printed.splitlines()) < 80
    assert {"trial.html", "prompts.html", "lab.html"} <= {path.name for path in tmp_path.iterdir()}
    assert armwise.Study.open(tmp_path / "trial.armwise").compare().effects["high"].max() < 0
    assert armwise.Search.open(tmp_path / "prompts.armwise").status().certified
    assert main(["demo", str(tmp_path)]) == 2

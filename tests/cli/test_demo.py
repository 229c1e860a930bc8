from importlib import metadata

import pandas as pd

import armwise
from armwise.cli import main


def test_demo_runs_both_jobs_on_real_people_and_leaves_its_tables(tmp_path, capsys):
    assert main(["demo", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "Thornton" in printed
    assert "$ armwise study assign study.armwise enrolled.csv" in printed
    assert list(pd.read_csv(tmp_path / "pilot.csv")) == ["id", "age", "distance_km", "incentive", "collected"]
    assert {"findings.html", "search.html"} <= {path.name for path in tmp_path.iterdir()}
    assert armwise.Study.open(tmp_path / "study.armwise").learn().best != "none"
    assert armwise.Search.open(tmp_path / "search.armwise").status().done
    assert main(["demo", str(tmp_path)]) == 2


def test_without_the_extra_the_people_are_simulated_and_it_says_so(tmp_path, capsys, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "files", absent)
    assert main(["demo", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "The people are simulated" in printed
    assert "Thornton" not in printed

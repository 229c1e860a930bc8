"""What the tests of every stored format share."""

import io

import pandas as pd


def assert_rows(experiment, path):
    """The export holds every cell of the CSV file that was saved with the experiment; it may add columns."""
    stored = pd.read_csv(path)
    exported = pd.read_csv(io.StringIO(experiment.export().to_csv(index=False)))
    pd.testing.assert_frame_equal(exported[stored.columns], stored)

import os
from pathlib import Path

# Small matrices gain nothing from threads, and the suite runs one worker per core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("ARMWISE_DATA")
    if not folder:
        pytest.skip("set ARMWISE_DATA to the folder of public data sets")
    return Path(folder).resolve()

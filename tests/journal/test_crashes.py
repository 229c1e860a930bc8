import numpy as np
import pytest

from benchmarks import crashes


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    return folder, crashes.prepare(folder, 3000)


@pytest.mark.parametrize("command", crashes.COMMANDS)
def test_a_killed_command_is_stored_whole_or_not_at_all(prepared, command):
    folder, options = prepared
    seen = crashes.trial(folder, command, options[command], 4, np.random.default_rng(0))
    assert seen["all"] + seen["none"] == 4
    assert seen["printed early"] == 0

"""Past a limit, a job is refused before it allocates: each runs with far less memory than it would need."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource, sys, warnings
import numpy as np, pandas as pd
import armwise, armwise.runsheet, armwise.search, armwise.study, formulaic
from armwise import Search, Study

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 700 * 2**20,) * 2)
warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
labels = pd.DataFrame({name: [f"level {k}x{k}" for k in rng.integers(600, size=5000)] for name in "abc"})
people = labels.assign(id=range(5000), arm=rng.choice(["A", "B"], 5000), y=0.0, text=labels.a + labels.b)
study = dict(id="id", arm="arm", outcome="y")
wide = pd.DataFrame(rng.integers(2, size=(50, 40))).add_prefix("x")
levels = pd.DataFrame(dict.fromkeys(wide, (0, 1)))
long = pd.DataFrame({"a": labels.a.sample(400_000, replace=True), "x": rng.random(400_000)})
endless = pd.DataFrame({"id": np.zeros(6_000_000, np.int8)})

def ranges(count):
    levels = {f"x{k}": "0..1" for k in range(count)}
    return dict(levels=levels, factors=list(levels), budget=9, outcome="y")

for job in sys.argv[1:]:
    try:
        eval(job)
        print("accepted")
    except (armwise.ArmwiseError, MemoryError) as error:
        print(type(error).__name__, error)
"""
JOBS = {
    "Study.start(None, pool=endless, arms=['A', 'B'], **study)": "Too many rows",
    "Study.start(None, pilot=people.assign(arm=people.a), **study)": "arms",
    "Study.start(None, pilot=people, covariates=['text'], **study)": '"text"',
    "Study.start(None, pilot=people, covariates=['a', 'b'], model='arm*a*b', **study)": "Too many columns",
    "Search.start(None, levels=levels, outcome='y')": "Too many combinations",
    "Search.start(None, items=labels, model='a*b*c', outcome='y')": "Too many columns in the model",
    "Search.start(None, items=wide, outcome='y', batch=10**10).next()": "Too many",
    "Search.start(None, items=wide, outcome='y', also=[f'y{k}' for k in range(99)])": "Too many outcomes",
    "Search.start(None, items=wide, outcome='y', cases=endless[:2_000_000])": "Too many cases",
    "Search.start(None, **ranges(500))": "Too many factors",
    "Search.start(None, **ranges(3), require=[f'x0 + x1 <= {k + 2}' for k in range(999)])": "Too many",
    "Search.start(None, **ranges(80), require=' + '.join(f'x{k}' for k in range(80)) + ' = 1')": "Too many",
    "armwise.design(wide, model='*'.join(wide), runs=9)": "Too many terms",
    "armwise.design(wide, model='x1 + ' * 2000 + 'x2', runs=9)": "Too many characters",
    "armwise.design(wide, model='x1', runs=10**10)": "Too many runs",
    "armwise.design(long, model='a * x', runs=2000)": "Too many cells",
}


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is set through /proc")
def test_oversized_jobs_are_refused_under_a_memory_cap():
    done = subprocess.run([sys.executable, "-c", SCRIPT, *JOBS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (job, cause), said in zip(JOBS.items(), done.stdout.splitlines(), strict=True):
        assert said.startswith("ArmwiseError") and cause in said, f"{job}: {said}"

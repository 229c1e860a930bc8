"""EconML's DRPolicyForest on the suite's rows under equal randomisation.

Run it in an environment that has econml; `benchmarks.learning --econml FILE` reads what it writes.
"""

import argparse
import time
import warnings

import numpy as np
from econml.policy import DRPolicyForest

from benchmarks.learning_suite import equal_study, suite


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cases = suite(options.data)
    print("case\trun\tregret\tseconds")
    for run in range(options.runs):
        for case in cases:
            rows = equal_study(case, case.studies(options.seed, run), case.size)
            start = time.process_time()
            forest = DRPolicyForest(random_state=run, n_jobs=1)
            forest.fit(rows.outcomes, rows.arms, X=case.columns[rows.people])
            seconds = time.process_time() - start
            regret = rows.regret(np.asarray(forest.predict(case.columns[rows.judged])))
            print(case.name, run, regret, f"{seconds:.2f}", sep="\t", flush=True)


if __name__ == "__main__":
    main()

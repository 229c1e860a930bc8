"""D-optimal designs on ranges, mixtures and split plots, beside BoFire and pyoptex.

Each peer runs in an environment of its own, and saves its results:

    python -m benchmarks.design_peers --tool pyoptex --save pyoptex.json
    python -m benchmarks.design_peers --tool bofire --save bofire.json
    python -m benchmarks.design_peers --against pyoptex.json bofire.json
"""

import json
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import cpu_seconds, geometric_mean, parser, print_table
from benchmarks.design_problems import REPORTED, TUNING, Problem

WARM_UP = Problem(6, "linear", 2, cuts=(((1, 1), 1),))


def with_armwise(problem, seed):
    import armwise

    return armwise.design(**problem.options(), seed=seed).sheet


def with_bofire(problem, seed):
    """Its default: one run of IPOPT. It has no random blocks, so it sits out the split plots."""
    from bofire.data_models.constraints.api import LinearEqualityConstraint, LinearInequalityConstraint
    from bofire.data_models.domain.api import Domain
    from bofire.data_models.features.api import ContinuousInput, ContinuousOutput
    from bofire.data_models.strategies.api import DoEStrategy
    from bofire.data_models.strategies.doe import DOptimalityCriterion
    from bofire.strategies.api import map as build

    if problem.held:
        return None
    rules = [
        LinearInequalityConstraint(features=problem.process[: len(w)], coefficients=list(w), rhs=most)
        for w, most in problem.cuts
    ]
    if shares := problem.mixture:
        rules.append(LinearEqualityConstraint(features=shares, coefficients=[1] * len(shares), rhs=1))
    inputs = [ContinuousInput(key=name, bounds=bounds) for name, bounds in problem.bounds.items()]
    domain = Domain.from_lists(inputs, [ContinuousOutput(key="y")], rules)
    criterion = DOptimalityCriterion(formula=problem.formula("{{{}**2}}"))
    return build(DoEStrategy(domain=domain, criterion=criterion, seed=seed)).ask(problem.runs)


def with_pyoptex(problem, seed):
    """Its default ten starts, and three levels of a range. Under a cut or a bound it gets finer levels."""
    import pandas as pd
    from pyoptex._seed import set_seed
    from pyoptex.doe import fixed_structure as fixed
    from pyoptex.doe.constraints import parse_constraints_script
    from pyoptex.doe.fixed_structure.metric import Dopt
    from pyoptex.utils.model import model2Y2X

    set_seed(seed)
    plots = fixed.RandomEffect(np.repeat(np.arange(problem.blocks), problem.runs // problem.blocks))
    levels = np.linspace(-1, 1, 11) if problem.cuts else None
    factors = [
        fixed.Factor(name, plots if at < problem.held else None, levels=levels)
        for at, name in enumerate(problem.process)
    ]
    step = 0.05 if set(problem.shares) - {(0, 1)} else 1 / 6 if problem.order == "special cubic" else 0.5
    shares = problem.mixture[:-1]  # The last is what the others leave.
    for name, (low, high) in zip(shares, problem.shares, strict=False):
        factors.append(fixed.Factor(name, type="mixture", levels=np.arange(low, high + 1e-9, step)))
    broken = [f"({text.replace('<=', '>')} + eps)".replace("-", "0 - ") for text in problem.cut_texts("`{}`")]
    if shares and problem.shares[-1] != (0, 1):
        total, (low, high) = " + ".join(f"`{name}`" for name in shares), problem.shares[-1]
        broken += [f"({total} > {1 - low} + eps)", f"({total} < {1 - high} - eps)"]
    rules = parse_constraints_script(" | ".join(broken), factors) if broken else None

    names = [factor.name for factor in factors]
    if shares:
        # Its own coding of Scheffé's models adds the last share in this way.
        whole = [*factors, fixed.Factor(problem.mixture[-1])]
        names.append(problem.mixture[-1])
    powers = pd.DataFrame([[term.count(name) for name in names] for term in problem.terms], columns=names)
    expand = model2Y2X(powers, whole if shares else factors)

    def blend(Y):
        return expand(np.concatenate((Y, 1 - Y[:, problem.factors :].sum(axis=1, keepdims=True)), axis=1))

    functions = fixed.default_fn(factors, Dopt(), blend if shares else expand, rules)
    sheet = fixed.create_fixed_structure_design(fixed.create_parameters(factors, functions, problem.runs))[0]
    return sheet.assign(**{problem.mixture[-1]: 1 - sheet[shares].sum(axis=1)}) if shares else sheet


def measure(tool, problems, seeds):
    """For each problem, the median seconds and the information of each seed's design."""
    tool(WARM_UP, 0)
    for name, problem in problems.items():
        times, sheets = zip(*(cpu_seconds(partial(tool, problem, seed), 1) for seed in seeds), strict=True)
        if sheets[0] is not None:
            yield name, (float(np.median(times)), [problem.information(sheet) for sheet in sheets])


def compare(ours, peers, problems):
    """Our mean information over the mean of each peer's, and its time over ours."""
    ratios = {
        peer: {
            name: (np.mean(ours[name][1]) / np.mean(found), time / ours[name][0])
            for name, (time, found) in results.items()
        }
        for peer, results in peers.items()
    }
    for name, problem in problems.items():
        pairs = [own.get(name) for own in ratios.values()]
        cells = [cell for pair in pairs for cell in ((f"{pair[0]:.4f}", pair[1]) if pair else ("–", "–"))]
        yield name, problem.runs, 1000 * ours[name][0], *cells
    means = [geometric_mean(part) for own in ratios.values() for part in zip(*own.values(), strict=True)]
    yield "Geometric mean", None, 1000 * geometric_mean([time for time, _ in ours.values()]), *means


def main():
    options = parser(__doc__, runs=3)
    options.add_argument("--tool", choices=["bofire", "pyoptex"])
    options.add_argument("--save", type=Path)
    options.add_argument("--against", type=Path, nargs="*", default=[])
    options.add_argument("--tuning", action="store_true", help="use the problems that were tuned on")
    arguments = options.parse_args()
    problems = TUNING if arguments.tuning else REPORTED
    tool = {"bofire": with_bofire, "pyoptex": with_pyoptex, None: with_armwise}[arguments.tool]
    results = {}
    for name, found in measure(tool, problems, range(arguments.seed, arguments.seed + arguments.runs)):
        results[name] = found
        if arguments.save:
            arguments.save.write_text(json.dumps(results))
    if arguments.tool is None:
        peers = {path.stem: json.loads(path.read_text()) for path in arguments.against}
        header = [title for peer in peers for title in (f"Efficiency ÷ {peer}'s", "Times faster")]
        print_table(["Problem", "Runs", "ms", *header], compare(results, peers, problems))


if __name__ == "__main__":
    main()

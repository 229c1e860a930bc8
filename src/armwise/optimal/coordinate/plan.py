"""From a space and a model to runs: which search to use, and what its result is worth."""

import math
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from armwise.core.arrays import Indices, Matrix
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread
from armwise.optimal.algebra import information, squared_norms
from armwise.optimal.coordinate import search
from armwise.optimal.coordinate.efficiency import rough_optimum, split_plot_bound
from armwise.optimal.coordinate.lines import Lines
from armwise.optimal.coordinate.objective import EQUAL, Aliasing, Objective, at_points
from armwise.optimal.coordinate.ranges import average_rows, climb, made_practical, outline
from armwise.optimal.coordinate.regions import Region, Rows
from armwise.optimal.exact import ExactDesign, refuse_too_few
from armwise.optimal.exchange import improve, tolerance
from armwise.optimal.layout import Layout, fixed_blocks, random_blocks
from armwise.optimal.polynomial import Polynomial
from armwise.optimal.problem import Problem, pose
from armwise.optimal.solver import certified
from armwise.optimal.working_set import Solution, gain_transform
from armwise.space import Space

MOST_TIED = 100_000  # Past this many candidates, ties between designs are left as they fall.
FEW_ROWS = 100


@dataclass(frozen=True)
class Request:
    """`points` are the candidates, or a sample of a space that is not complete. `targets` are points too.

    `blocks` has the block of each run to choose. `decided` are the points made earlier or at the centre, and
    `places` their blocks. The factors in `held` keep one setting within a block.
    """

    space: Space
    points: Matrix
    model: Polynomial
    omitted: Polynomial
    criterion: str
    targets: Matrix | None
    blocks: Indices
    decided: Matrix
    places: Indices
    held: Sequence[int]
    replicates: bool
    effort: float


@dataclass(frozen=True)
class Plan:
    """A design whose runs are rows of `points`: the request's, and on ranges those that the search found."""

    points: Matrix
    design: ExactDesign


@one_thread()
def plan_runs(request: Request, rng: np.random.Generator) -> Plan:
    rivals = []
    if request.criterion in ("G", "XY"):
        # A maximum is hard to search on, and must never lose to the D design of the same seed.
        for smooth in ("D", "I")[: 1 + bool(request.held)]:
            with suppress(ArmwiseError):
                aims = None if smooth == "D" else request.targets
                rivals.append(plan_runs(replace(request, criterion=smooth, targets=aims), deepcopy(rng)))
    elif not request.space.complete:
        rivals.append(_on_ranges(request, rng))
        # The best runs for a few targets may be the targets themselves, which small steps do not reach.
        if request.targets is None or request.held:
            return rivals[0]
    return _on_list(request, rivals, rng)


def _on_list(request: Request, rivals: list[Plan], rng: np.random.Generator) -> Plan:
    """On ranges the list is their outline, with the rivals' runs and any targets that may be run."""
    space, points, found = request.space, request.points, [rival.design.runs for rival in rivals]
    if not space.complete:
        for at, rival in enumerate(rivals):
            found[at] = len(points) + np.arange(len(found[at]))
            points = np.vstack([points, rival.points[rival.design.runs]])
        aims = points[:0] if request.targets is None else request.targets[space.check(request.targets)]
        points = np.vstack([points, outline(Lines(space, request.model, request.points), rng), aims])
    problem = _pose(request, points)
    solution, layout = certified(problem, tolerance(request.effort), None), _layout(request, problem)
    if not request.held:
        found.append(improve(problem, solution, layout, rng, request.effort))
    if not problem.minimax and (request.held or _may_tie(points)):
        region, objective = Rows(points, request.held, rng), _objective(request, problem, layout)
        designs = (
            region.points[np.column_stack(found)] if found else _explore(request, region, objective, rng)
        )
        found = [search.settle(region, objective, designs, rng, request.effort)[:, 0, -1].astype(np.int64)]
    if not found:
        refuse_too_few(layout)
    losses = np.array([problem.loss_of(runs, layout) for runs in found])
    runs = found[int((losses <= losses.min() * (1 + 1e-9)).argmax())]
    if not request.replicates and len(np.unique(runs)) < len(runs):
        raise ArmwiseError(
            "Too few candidates share their --per-block settings to fill the blocks without replicates. "
            "Allow replicates, or use smaller blocks."
        )
    solution = _in_blocks(request, problem, solution, rng)
    return Plan(points, ExactDesign.of(problem, solution, layout, runs))


def _may_tie(points: Matrix) -> bool:
    """Equally efficient designs come from symmetry, which measured or scattered candidates lack."""
    if len(points) > MOST_TIED or not points.size:
        return False
    return len(points) <= FEW_ROWS or any(2 * len(np.unique(own)) <= len(points) for own in points.T)


def _on_ranges(request: Request, rng: np.random.Generator) -> Plan:
    space, model, effort = request.space, request.model, request.effort
    region = Lines(space, model, request.points, request.held, inside=request.criterion != "D")
    average = (
        average_rows(space, model, rng) if request.targets is None and request.criterion == "I" else None
    )
    problem = _pose(request, request.points, average)
    layout = _layout(request, problem)
    objective = _objective(request, problem, layout)
    found = _explore(request, region, objective, rng)
    best = search.settle(region, objective, found, rng, effort)
    if region.curved:
        refined = search.refine(region, objective, np.concatenate([best, found], axis=1), rng, effort)
        found = np.concatenate([best, refined, found], axis=1)
        best = found[:, [objective.scores(found[:, : 1 + refined.shape[1]]).best()]]
    chosen = made_practical(region, objective, best[:, 0], 5 * EQUAL)

    # The ideal to compare with may use any point that the search met, and those that it would most want.
    runs = len(request.points) + np.arange(len(chosen))
    grid = region.grid()
    points = np.vstack([request.points, chosen, found.reshape(-1, found.shape[-1]) if grid is None else grid])
    problem = replace(problem, candidates=model(points))
    solution = rough_optimum(problem, runs)
    if grid is None:
        gain = problem.basis @ gain_transform(problem, solution)
        wanted = climb(
            Lines(space, model, points), lambda own: squared_norms(model(own), gain), points[runs[0] :], rng
        )
        points = np.vstack([points, wanted])
        problem = replace(problem, candidates=model(points))
        solution = rough_optimum(problem, runs)
    solution = _in_blocks(request, problem, solution, rng)
    return Plan(points, ExactDesign.of(problem, solution, layout, runs))


def _pose(request: Request, points: Matrix, average: Matrix | None = None) -> Problem:
    targets = average if request.targets is None else request.model(request.targets)
    runs, decided = len(request.blocks), request.model(request.decided)
    upper = None if request.replicates else 1 / runs
    return pose(request.model(points), request.criterion, targets, information(decided) / runs, upper=upper)


def _layout(request: Request, problem: Problem) -> Layout:
    arrange = random_blocks if request.held else fixed_blocks
    return arrange(request.blocks, request.model(request.decided) @ problem.basis, request.places)


def _objective(request: Request, problem: Problem, layout: Layout) -> Objective:
    model, omitted, aliasing = request.model, request.omitted, None
    if len(omitted):
        decided = np.zeros((len(layout.decided), len(omitted)))
        decided[: len(request.decided)] = omitted(request.decided)
        foldable = [all(len(own.codes or ()) <= 2 for own in column) for column in omitted.columns]
        coefficients = problem.basis[[bool(column) for column in model.columns]]
        aliasing = Aliasing(omitted, decided, coefficients, 2 * sum(foldable) > len(foldable))
    targets = None if problem.targets is None else problem.targets.vectors
    pinned = tuple(np.intersect1d(request.blocks, request.places).tolist()) if request.held else ()
    return Objective(
        lambda points: model(points) @ problem.basis, layout, targets, aliasing, request.replicates, pinned
    )


def _explore(request: Request, region: Region, objective: Objective, rng: np.random.Generator) -> Matrix:
    """A block that holds a decided run starts, and stays, at that run's held settings."""
    settings = np.full((len(request.blocks), request.points.shape[1]), math.nan)
    for block in objective.pinned:
        settings[request.blocks == block] = request.decided[request.places == block][0]
    return search.explore(region, objective, settings, rng, request.effort)


def _in_blocks(request: Request, problem: Problem, solution: Solution, rng: np.random.Generator) -> Solution:
    """With the bound of a split plot, if it is one."""
    if not request.held:
        return solution
    points, model = request.points, request.model
    if request.space.complete:
        _, firsts, plots = np.unique(points[:, request.held], axis=0, return_index=True, return_inverse=True)
        mates = points[firsts[plots], None]
    else:
        mates = Lines(request.space, model, points, request.held).neighbours(points, rng)
    changes = (at_points(model, mates) - model(points)[:, None]).reshape(-1, len(model)) @ problem.basis
    sizes = np.bincount(np.r_[request.blocks, request.places])
    return solution._replace(bound=split_plot_bound(problem, solution, changes, int(sizes[sizes > 0].min())))

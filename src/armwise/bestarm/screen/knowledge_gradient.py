"""With one objective, a run is worth its knowledge gradient: how much it raises the expected best mean."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dger
from scipy.special import ndtri

from armwise.bestarm.screen.model.surrogate import Joint
from armwise.bestarm.screen.survey import Survey
from armwise.core.arrays import Mask, Matrix, Vector

DRAWS = 128
NEAR = 96  # rivals that another point's run may put in the lead
_SURPRISES = ndtri(0.5 + (np.arange(16) + 0.5) / 32).astype(np.float32)[:, None, None]
BARRED = 2.0  # how far, on the latent scale, an item that cannot be the pick is put back


class KnowledgeGradient:
    """It follows many draws, each a possible set of results for the runs already on the sheet.

    In each, a further run matters if it could swap the item with that draw's leader, or if `indirect` any
    other. The joint's first points are the rivals. They can lead if they are `eligible`, or once they are run
    in a draw that `clears` them.
    """

    def __init__(
        self, joint: Joint, eligible: Mask, clears: Matrix, rng: np.random.Generator, indirect: bool = False
    ) -> None:
        self.indirect = indirect
        self.rivals, self.noise, self.rng = len(eligible), joint.noise, rng
        self.covariance, self.clears = joint.covariance.copy(), clears
        self.means = np.tile((joint.mean - joint.mean.max())[: self.rivals].astype(np.float32), (DRAWS, 1))
        self.bars = None if eligible.all() else np.tile(np.float32(BARRED) * ~eligible, (DRAWS, 1))

    def gains(self, runs: Vector) -> Vector:
        """For each of the first points, the gain from that many more runs of it."""
        draws = np.arange(DRAWS)
        covariance = self.covariance[: self.rivals, : self.rivals]
        variances = np.maximum(covariance.diagonal(), 0)
        standing = self.means if self.bars is None else self.means - self.bars
        leaders = standing.argmax(axis=1)
        gaps = standing[draws, leaders, None] - standing
        swings = np.abs(variances - covariance[leaders]).astype(np.float32)
        # A leader's own run is a contest with the runner-up.
        gaps[draws, leaders] = 1e3
        seconds = gaps.argmin(axis=1)
        gaps[draws, leaders] = gaps[draws, seconds]
        swings[draws, leaders] = np.abs(variances[leaders] - covariance[leaders, seconds])
        if self.bars is not None:
            gaps[draws, leaders] *= self.bars[draws, leaders] == 0
            gaps -= self.bars
        gaps, swings, variances = (part[..., : len(runs)] for part in (gaps, swings, variances))
        swings *= ((variances + self.noise / runs) ** -0.5).astype(np.float32)
        swings += np.float32(1e-9)
        # Without the cap, every gain would underflow to zero once the contest is settled.
        behind = np.abs(gaps) / swings
        gains = (
            swings * np.exp(-0.5 * np.minimum(behind, 9) ** 2) * excess_ratio(behind) / np.float32(_ROOT_TAU)
        )
        if self.bars is not None:
            gains = (gains + np.maximum(-gaps, 0)) * self.clears[:, : len(runs)]
        own = np.asarray(gains.mean(axis=0), float)
        return np.maximum(own, self._indirect(standing, runs)) if self.indirect else own

    def _indirect(self, standing: Matrix, runs: Vector) -> Vector:
        """The gain from any rival taking the lead. On a range, a run on the flank shows where the peak is."""
        sds = np.sqrt(np.maximum(self.covariance.diagonal()[: len(runs)], 0) + self.noise / runs)
        near = np.argsort(-standing.mean(axis=0) - standing.std(axis=0), kind="stable")[:NEAR]
        moves = (self.covariance[near, : len(runs)] / sds).astype(np.float32)
        now = standing[: len(_SURPRISES), near, None]
        later = (now + _SURPRISES * moves).max(axis=1) + (now - _SURPRISES * moves).max(axis=1)
        return np.asarray((later / 2 - now.max(axis=1)).mean(axis=0), float)

    def add(self, point: int, runs: float) -> None:
        column = self.covariance[point] / np.sqrt(max(self.covariance[point, point], 0) + self.noise / runs)
        dger(-1.0, column, column, a=self.covariance.T, overwrite_a=True)
        surprises = self.rng.standard_normal(DRAWS // 2)
        surprises = np.concatenate([surprises, -surprises]).astype(np.float32)
        self.means += surprises[:, None] * column[: self.rivals].astype(np.float32)
        if self.bars is not None and point < self.rivals:
            self.bars[self.clears[:, point] == 1, point] = 0


_ROOT_TAU = np.sqrt(2 * np.pi)


def excess_ratio(behind: NDArray[np.floating]) -> NDArray[np.floating]:
    """E[(Z − u)⁺] / φ(u) for a standard normal Z and u ≥ 0, to within 8%, at a tenth of the exact cost."""
    return np.asarray(1 / (1 + behind * (0.8 + behind)))


def log_improvement(survey: Survey, widening: float = 1.0) -> Vector:
    """The log of each candidate's expected excess over the highest eligible mean, up to a constant."""
    mean, sd = survey.means[:, 0], np.sqrt(widening * survey.variances[:, 0])
    behind = ((mean - BARRED * ~survey.eligible).max() - mean) / sd
    tail = np.log(excess_ratio(np.abs(behind))) - behind**2 / 2
    return np.asarray(
        np.log(sd) + np.logaddexp(tail, np.log(_ROOT_TAU * np.maximum(-behind, 1e-300)) - 1e9 * (behind >= 0))
    )

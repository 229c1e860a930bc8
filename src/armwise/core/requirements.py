"""A condition on an outcome that the winner must meet."""

from dataclasses import dataclass

from armwise.core.arrays import Vector


@dataclass(frozen=True)
class Requirement:
    """The outcome's true mean is at most, or at least, `limit` + `control` × the control's true mean.

    So "errors <= control + 0.002" has limit 0.002 and control 1, and "latency <= control + 5%" has limit 0
    and control 1.05.
    """

    text: str
    outcome: int
    """Its place among the experiment's outcomes."""
    at_most: bool
    limit: float
    control: float = 0.0

    @property
    def sign(self) -> float:
        """What turns an excess over the limit into slack."""
        return -1.0 if self.at_most else 1.0

    def slack(self, means: Vector, control_mean: float = 0.0) -> Vector:
        """How far these means are on the right side of the limit; negative if they break it."""
        return self.sign * (means - self.limit - self.control * control_mean)

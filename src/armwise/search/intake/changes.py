"""What a table changed, row by row."""

from dataclasses import dataclass, fields

from armwise.core.arrays import Mask


@dataclass(frozen=True)
class Changes:
    """The counts that `Recorded` reports."""

    new: int = 0
    corrected: int = 0
    repeated: int = 0
    blank: int = 0
    failed: int = 0
    extra: int = 0

    @classmethod
    def of(cls, new: Mask, changed: Mask, failed: Mask) -> "Changes":
        repeated = ~new & ~changed
        return cls(int(new.sum()), int(changed.sum()), int(repeated.sum()), failed=int(failed[new].sum()))

    def __add__(self, other: "Changes") -> "Changes":
        return Changes(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))

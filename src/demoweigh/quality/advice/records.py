"""What the advice says, as plain records."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10
from typing import Literal

Kind = Literal["start", "phase", "grasp", "disagreement", "camera"]


@dataclass(frozen=True)
class Range:
    """Values of one state column, in the data's own units."""

    name: str
    low: float
    high: float

    def __str__(self) -> str:
        if self.high <= self.low:
            return f"{self.name} at {self.low:g}"
        if not 1e-9 < self.high - self.low < 1e9:
            return f"{self.name} from {self.low:g} to {self.high:g}"
        decimals = max(0, 1 - floor(log10(self.high - self.low)))
        return f"{self.name} from {self.low:.{decimals}f} to {self.high:.{decimals}f}"


@dataclass(frozen=True)
class Suggestion:
    """One thing to record next. `episodes` are examples, and `steps` is the place in the first of them."""

    kind: Kind
    message: str
    episodes: tuple[str, ...]
    where: tuple[Range, ...] = ()
    task: str = ""
    steps: tuple[int, int] | None = None


@dataclass(frozen=True)
class CoveragePoint:
    """The share of a new episode's steps that this many episodes can be expected to cover."""

    episodes: int
    covered: float


@dataclass(frozen=True)
class Advice:
    """Suggestions, most useful first, and the coverage curve with a sentence on where it is heading."""

    suggestions: tuple[Suggestion, ...] = ()
    coverage: tuple[CoveragePoint, ...] = ()
    outlook: str = ""


def located(where: Sequence[Range]) -> str:
    """A clause such as ", with x from 0.1 to 0.2 and y from 3.0 to 4.0", or nothing."""
    *most, last = list(map(str, where)) or [""]
    return f", with {', '.join(most)}{' and ' if most else ''}{last}" if where else ""

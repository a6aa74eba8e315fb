"""Which episodes are left out of a copy for their NaN, infinite or absurd values, whatever their verdict."""

from collections.abc import Sequence
from typing import Protocol


class Spoilable(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def verdict(self) -> str: ...
    @property
    def spoiled(self) -> bool: ...


def spoiled_to_drop(episodes: Sequence[Spoilable]) -> set[str]:
    """One such value can ruin a trainer's statistics, even at weight 0.

    Where half or more of the remaining episodes hold one, the recording needs repair, and none is named.
    """
    staying = [episode for episode in episodes if episode.verdict != "drop"]
    spoiled = {episode.id for episode in staying if episode.spoiled}
    return spoiled if len(spoiled) < len(staying) / 2 else set()

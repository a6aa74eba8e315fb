"""The signals that the report draws, packed to a size that hardly grows with the set."""

import base64
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from demoweigh.quality.assessment import Assessment
from demoweigh.quality.display.bands import PHASES, usual_bands
from demoweigh.quality.display.thinning import MISSING, Thinning, share_points
from demoweigh.report.audit_wording import gravest_first

BUDGET = 3_000_000  # points, over all episodes and signals
MOST_SIGNALS = 96
MOST_CHARTS = 200_000  # episodes times signals


@dataclass(frozen=True, eq=False)
class Signal:
    kind: str
    name: str
    values: np.ndarray


def packed_signals(audit: Assessment, order: list[int]) -> dict[str, Any]:
    """`order` lists the episodes' positions, worst first. Row 0 of the levels is the step weight."""
    dataset = audit.dataset
    everything = [
        Signal(kind, name, values[:, column])
        for kind, layout, values in (
            ("action", dataset.action, dataset.actions),
            ("state", dataset.state, dataset.states),
        )
        for column, name in enumerate(layout.names)
    ]
    named = _named_in_findings(audit, everything)
    signals = _chosen(audit, everything, Counter(signal for own in named.values() for signal in own))
    rows = {signal: row for row, signal in enumerate(signals, start=1)}
    flagged = np.array([p for p in order if audit.episodes[p].verdict != "keep"], dtype=int)
    points = share_points(dataset.lengths, flagged, BUDGET // (len(signals) + 1))
    thinning = Thinning(dataset.lengths, points)
    columns = [signal.values for signal in signals]
    levels, ranges = zip(*map(thinning.levels, [audit.weights.values, *columns]), strict=True)
    bands = usual_bands(dataset, columns, np.array([episode.keep_from for episode in audit.episodes]))
    return {
        "names": [[signal.kind, signal.name] for signal in signals],
        "omitted": len(everything) - len(signals),
        "named": {p: [rows[s] for s in own if s in rows] for p, own in named.items()},
        "points": points.tolist(),
        "missing": MISSING,
        # Differences between neighbours, modulo 256, compress far better than the levels.
        "levels": _packed(np.diff(np.concatenate(levels), prepend=np.uint8(0))),
        "ranges": _packed(np.array(ranges, "<f4")),
        "phases": PHASES,
        "bandOf": bands.index.tolist(),
        "bandSizes": bands.sizes,
        "bands": _packed(bands.edges.astype("<f4")),
    }


def _named_in_findings(audit: Assessment, signals: list[Signal]) -> dict[int, list[Signal]]:
    """By an episode's position, the columns that its findings name, those of the gravest first."""
    by_name: dict[str, dict[str, Signal]] = {}
    for signal in signals:
        by_name.setdefault(signal.name, {})[signal.kind] = signal
    names = "|".join(map(re.escape, sorted([*by_name, "action", "state"], key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{names})(?!\w)")

    def named(message: str) -> Iterator[Signal]:
        """A name that both an action and a state have means the kind that was mentioned last."""
        kind = ""
        for word in pattern.findall(message):
            if kinds := by_name.get(word):
                yield from [kinds[kind]] if kind in kinds else kinds.values()
            else:
                kind = word

    found = (
        dict.fromkeys(signal for finding in gravest_first(e.findings) for signal in named(finding.message))
        for e in audit.episodes
    )
    return {position: list(own) for position, own in enumerate(found) if own}


def _chosen(audit: Assessment, signals: list[Signal], mentions: Counter[Signal]) -> list[Signal]:
    """The columns that findings name, and then those that change, as many as there is room for."""
    unchanging = Counter(audit.metrics.ignored_columns)
    uses = Counter(signal.name for signal in signals)  # an action and a state may share a name
    wanted = [signal for signal in signals if mentions[signal] or unchanging[signal.name] < uses[signal.name]]
    room = int(np.clip(MOST_CHARTS // len(audit.episodes), 8, MOST_SIGNALS))
    place = {s: n for kind in ("action", "state") for n, s in enumerate(s for s in wanted if s.kind == kind)}
    chosen = set(sorted(wanted, key=lambda signal: (-mentions[signal], place[signal]))[:room])
    return [signal for signal in wanted if signal in chosen]


def _packed(values: np.ndarray) -> str:
    deflater = zlib.compressobj(level=1, strategy=zlib.Z_RLE)
    return base64.b64encode(deflater.compress(values.tobytes()) + deflater.flush()).decode()

"""The signals that the report draws, packed to a size that hardly grows with the set."""

import base64
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from demoweigh.quality.assessment import Assessment
from demoweigh.quality.display.bands import PHASES, usual_bands
from demoweigh.quality.display.thinning import MISSING, Thinning, share_points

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
    signals = _chosen(audit, everything, Counter(name for names in named.values() for name in names))
    flagged = np.array([p for p in order if audit.episodes[p].verdict != "keep"], dtype=int)
    points = share_points(dataset.lengths, flagged, BUDGET // (len(signals) + 1))
    thinning = Thinning(dataset.lengths, points)
    columns = [signal.values for signal in signals]
    levels, ranges = zip(*map(thinning.levels, [audit.weights.values, *columns]), strict=True)
    bands = usual_bands(dataset, columns, np.array([episode.keep_from for episode in audit.episodes]))
    return {
        "names": [[signal.kind, signal.name] for signal in signals],
        "omitted": len(everything) - len(signals),
        "named": named,
        "points": points.tolist(),
        "missing": MISSING,
        # Differences between neighbours, modulo 256, compress to a third of the size.
        "levels": _packed(np.diff(np.concatenate(levels), prepend=np.uint8(0))),
        "ranges": _packed(np.array(ranges, "<f4")),
        "phases": PHASES,
        "bandOf": bands.index.tolist(),
        "bandSizes": bands.sizes,
        "bands": _packed(bands.edges.astype("<f4")),
    }


def _named_in_findings(audit: Assessment, signals: list[Signal]) -> dict[int, list[str]]:
    """By an episode's position, the columns that its findings name."""
    names = sorted({signal.name for signal in signals}, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
    texts = {p: " ".join(f.message for f in e.findings) for p, e in enumerate(audit.episodes) if e.findings}
    return {p: list(dict.fromkeys(found)) for p, text in texts.items() if (found := pattern.findall(text))}


def _chosen(audit: Assessment, signals: list[Signal], mentions: Counter[str]) -> list[Signal]:
    """The columns that findings name, and then those that change, as many as there is room for."""
    unchanging = set(audit.metrics.ignored_columns)
    wanted = [signal for signal in signals if mentions[signal.name] or signal.name not in unchanging]
    room = int(np.clip(MOST_CHARTS // len(audit.episodes), 8, MOST_SIGNALS))
    place = {s: n for kind in ("action", "state") for n, s in enumerate(s for s in wanted if s.kind == kind)}
    chosen = set(sorted(wanted, key=lambda signal: (-mentions[signal.name], place[signal]))[:room])
    return [signal for signal in wanted if signal in chosen]


def _packed(values: np.ndarray) -> str:
    deflater = zlib.compressobj(level=1, strategy=zlib.Z_RLE)
    return base64.b64encode(deflater.compress(values.tobytes()) + deflater.flush()).decode()

"""The statistics that lerobot normalises with: exact for columns, and from sampled frames for cameras."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

Statistics = dict[str, dict[str, np.ndarray]]  # by feature, then by statistic

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
SAMPLED_FRAMES = 8
_SAMPLED_SIDE = 64  # pixels


def of_columns(columns: Mapping[str, np.ndarray]) -> Statistics:
    """Each column is [rows, ...]. Values that are not finite are left out."""
    flat = [values.reshape(len(values), -1) for values in columns.values()]
    whole = _of_rows(np.concatenate([values.T for values in flat], dtype=float))
    ends, count = np.cumsum([values.shape[1] for values in flat]).tolist(), np.array([len(flat[0])])
    return {
        key: {name: row[start:stop].reshape(values.shape[1:] or 1) for name, row in whole.items()}
        | {"count": count}
        for (key, values), start, stop in zip(columns.items(), [0, *ends], ends, strict=False)
    }


def of_frames(frames: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """For each colour, on a scale of 0 to 1."""
    pixels = []
    for frame in frames:
        stride = max(min(frame.shape[:2]) // _SAMPLED_SIDE, 1)
        sample = frame[::stride, ::stride, :3].reshape(-1, min(frame.shape[2], 3))
        pixels.append(sample if sample.shape[1] == 3 else sample[:, [0, 0, 0]])
    return {name: row.reshape(3, 1, 1) for name, row in _of_rows(np.concatenate(pixels).T / 255).items()}


def sampled_steps(start: int, stop: int) -> list[int]:
    return (
        sorted({int(step) for step in np.linspace(start, stop - 1, SAMPLED_FRAMES)}) if stop > start else []
    )


def as_stored(stored: Mapping[str, Any]) -> dict[str, np.ndarray] | None:
    """A camera's statistics from a source's metadata, if they are usable."""
    try:
        arrays = {name: np.array(values, float).reshape(-1, 1, 1) for name, values in stored.items()}
    except (TypeError, ValueError):
        return None
    arrays.pop("count", None)
    sound = all(np.isfinite(values).all() and len(values) in (1, 3) for values in arrays.values())
    return arrays if sound and {"min", "max", "mean", "std"} <= arrays.keys() else None


def pooled(parts: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """A camera's statistics over episodes. Its quantiles are the episodes' averaged."""
    stacked = {name: np.array([p[name] for p in parts]) for name in parts[0] if all(name in p for p in parts)}
    counts = stacked.pop("count")[:, 0]
    whole = {name: np.average(values, 0, counts) for name, values in stacked.items()}
    spread = stacked["std"] ** 2 + (stacked["mean"] - whole["mean"]) ** 2
    whole |= {"min": stacked["min"].min(0), "max": stacked["max"].max(0)}
    return whole | {"std": np.sqrt(np.average(spread, 0, counts)), "count": counts.sum(keepdims=True)}


def as_lists(statistics: Statistics) -> dict[str, dict[str, Any]]:
    return {key: {name: values.tolist() for name, values in own.items()} for key, own in statistics.items()}


def _of_rows(values: np.ndarray) -> dict[str, np.ndarray]:
    finite = np.isfinite(values)
    functions: Any = (np.mean, np.std, np.quantile)
    if not finite.all():
        values, functions = np.where(finite, values, np.nan), (np.nanmean, np.nanstd, np.nanquantile)
    mean, std, quantile = functions
    with warnings.catch_warnings(action="ignore"):  # of a row with no finite value, which gets zeros
        low, high, *quantiles = quantile(np.sort(values), [0, 1, *QUANTILES.values()], axis=1)
        found = np.nan_to_num([low, high, mean(values, axis=1), std(values, axis=1), *quantiles])
    return dict(zip(["min", "max", "mean", "std", *QUANTILES], found, strict=True))

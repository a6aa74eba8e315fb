"""Compiling kernels with Numba, and running them on every core."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import numpy as np

from demoweigh.progress import track

Piece = TypeVar("Piece")

# Kernels allocate nothing, so they go without reference counts, which would cost more than their sums.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PART_OPTIONS: dict[str, Any] = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, to run outside the interpreter lock. The code is cached where it can be."""
    try:
        return numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # Numba found no folder that it may write to
        return numba.njit(function, nogil=True, **_OPTIONS)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a part of a kernel, which only kernels can call."""
    return numba.njit(function, **_PART_OPTIONS)


def read_only(array: np.ndarray) -> np.ndarray:
    """The array as read-only, C-contiguous float64, the one form that kernels are compiled for."""
    view = np.ascontiguousarray(array, dtype=np.float64).view()
    view.flags.writeable = False
    return view


def cores() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS where that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def spans(count: int, least: int) -> list[tuple[int, int]]:
    """Cut range(count) into enough spans to keep every core busy, each at least `least` long."""
    size = max(least, -(-count // (8 * cores())))
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def on_all_cores(work: Callable[[Piece], object], pieces: Sequence[Piece], description: str = "") -> None:
    """Do `work` on every piece, under a progress bar if it has a `description`."""
    if len(pieces) == 1:
        work(pieces[0])
        return
    with ThreadPoolExecutor(cores()) as pool:
        done = pool.map(work, pieces)
        list(track(done, description, len(pieces)) if description else done)

"""Random streams that never overlap, whatever seeds they come from."""

import zlib

import numpy as np

from demoweigh.errors import InputError


def stream(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """The generator for one `purpose` of one run. Other seeds, purposes or counters are independent of it."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    key = (zlib.crc32(purpose.encode()), *counters)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))

"""Arrays that are slow to compute from footage, kept between audits in the user's cache folder."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from demoweigh.atomic import refuse_overlap, staged_file
from demoweigh.errors import InputError

FORMAT_VERSION = 1  # rises with any change to what is computed, or how

Arrays = dict[str, np.ndarray]


def cache_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "demoweigh" / f"v{FORMAT_VERSION}"


@dataclass(frozen=True)
class Cache:
    """Nothing is written within the `sources`."""

    sources: Sequence[Path]

    def get(self, key: object, compute: Callable[[], Arrays]) -> Arrays:
        """What is stored under the `repr` of `key`. An entry that is absent or damaged is computed, and one
        that cannot be written is done without."""
        file = cache_folder() / f"{hashlib.sha256(repr(key).encode()).hexdigest()}.safetensors"
        with suppress(OSError, SafetensorError):
            return load_file(file)
        arrays = {name: np.ascontiguousarray(values) for name, values in compute().items()}
        with suppress(InputError, SafetensorError):
            refuse_overlap(file, self.sources)
            with staged_file(file) as draft:
                save_file(arrays, draft)
        return arrays

"""A pretrained image encoder, from the Hugging Face Hub or from a folder."""

import hashlib
import inspect
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.data.places import expanded
from demoweigh.errors import InputError, import_extra
from demoweigh.formats.files import read_json
from demoweigh.formats.footage import as_image

DEFAULT_ENCODER = "microsoft/resnet-18"
SIDE = 112  # pixels
CELLS = 14  # along the side of the feature map that is wanted: coarser ones place things less well
_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


class Encoder:
    """Of the model's files only `_FILES` are read, so no pickle is opened and none of its code is run."""

    def __init__(self, name: str) -> None:
        self.name = name
        try:
            self._torch = import_extra("torch", "images")
            self._transformers = import_extra("transformers", "images")
        except InputError as error:
            raise InputError(f"{error}\nOr give --encoder pixels, which needs no extra.") from error
        local = expanded(name)
        with self._blamed():
            self._folder = local if local.is_dir() else _download(name)
            self.identity = [_digest(self._folder / file) for file in _FILES]

    def __call__(self, frames: Iterable[np.ndarray]) -> np.ndarray:
        """[n, channels, rows, rows]: feature maps from an early layer."""
        from PIL.Image import Resampling

        images = (as_image(frame).convert("RGB").resize((SIDE, SIDE), Resampling.BICUBIC) for frame in frames)
        pixels = np.array(list(images), np.float32) / 255
        with self._blamed():
            return self._feature_maps(pixels)

    def _feature_maps(self, pixels: np.ndarray) -> np.ndarray:
        settings = read_json(self._folder / "preprocessor_config.json")
        scaled = (pixels - np.float32(settings["image_mean"])) / np.float32(settings["image_std"])
        resizing = inspect.signature(self._model.forward).parameters.keys() & {"interpolate_pos_encoding"}
        with self._torch.inference_mode():
            batch = self._torch.from_numpy(scaled).permute(0, 3, 1, 2)
            output = self._model(batch, output_hidden_states=True, **dict.fromkeys(resizing, True))
        layers = [layer.numpy() for layer in output.hidden_states]
        if layers[0].ndim == 4:
            return min(reversed(layers), key=lambda maps: abs(maps.shape[-1] - CELLS))
        tokens = layers[math.ceil(len(layers) / 6)]
        rows = math.isqrt(tokens.shape[1])  # a transformer's patches come after its few other tokens
        return tokens[:, -rows * rows :].transpose(0, 2, 1).reshape(len(tokens), -1, rows, rows)

    @cached_property
    def _model(self) -> Any:
        logging = self._transformers.logging
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        model = self._transformers.AutoModel.from_pretrained(
            self._folder,
            use_safetensors=True,
            trust_remote_code=False,
            attn_implementation="eager",  # a config may name a kernel on the Hub instead
            dtype=self._torch.float32,
        )
        if model.config.model_type == "resnet":  # the later stages cost most, and are not used
            del model.encoder.stages[2:]
        return model.eval()

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # both libraries let their own libraries' errors through
            cause = str(error).strip().split("\n")[0].rstrip(".")
            raise InputError(
                f"Could not use the encoder {self.name}: {cause}. Give --encoder an image model on the Hub "
                f"that you can reach, a folder with {', '.join(_FILES)}, or the word pixels."
            ) from error


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    *_, weights = (hf_hub_download(name, file) for file in _FILES)
    return Path(weights).parent


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

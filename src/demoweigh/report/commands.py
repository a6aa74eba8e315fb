"""Commands to suggest, quoted for the shell."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from demoweigh.data.dataset import Dataset


@dataclass(frozen=True)
class Command:
    purpose: str
    text: str


def own_trainer(format: str, data: str | Path, weights: Path) -> Command | None:
    """The weighted run of the trainer that one set of this format is made for, if there is one."""
    if format == "robomimic":
        trainer, shown = "robomimic", "robomimic, under your own config.json"
        options = ["--config", "config.json", "--dataset", as_argument(data)]
    elif re.fullmatch(r"lerobot-v[\d.]+", format):
        current = format >= "lerobot-v3"
        trainer, shown = "lerobot", "lerobot 0.7" if current else "lerobot 0.3, the last to read v2"
        # lerobot needs a repo id even for a folder, and uploads the policy and its logs unless told not to.
        name = re.sub(r"[^A-Za-z0-9]+", "-", Path(data).resolve().name).strip("-") or "set"
        options = [f"--dataset.repo_id=local/{name}", f"--dataset.root={data}"]
        options += ["--policy.type=act", "--policy.push_to_hub=false"]
        options += ["--trackio.push_to_hub=false"] if current else []
    else:
        return None
    words = ["train-with", trainer, "--weights", as_argument(weights), "--", *options]
    return Command(f"Train with the step weights in {shown}", typed(words))


def can_clone(dataset: Dataset) -> bool:
    """`train bc` learns from a state, or from the frames of a game that the set names."""
    return bool(dataset.state_dim or (dataset.is_game and dataset.env.get("id")))


def own_loop(data: str | Path | None, weights: Path) -> Command:
    """For a set that no other command can train on. `data` is None where no one path holds it."""
    source = "dataset" if data is None else repr(str(data))
    call = f"demoweigh.frame_sampler({source}, {str(weights)!r})"
    return Command("Draw frames by weight in your own training loop, with this sampler", call)


def as_argument(path: str | Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def typed(words: list[str]) -> str:
    return " ".join(["demoweigh", *map(_quoted, words)])


def _quoted(word: str) -> str:
    """A name with control characters is spelt out, so that it can be shown and still be typed."""
    if word.isprintable():
        return shlex.quote(word)
    plain = (chr(b) if 32 <= b < 127 and chr(b) not in "'\\" else f"\\x{b:02x}" for b in os.fsencode(word))
    return f"$'{''.join(plain)}'"

"""A video of one episode."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np

from demoweigh.atomic import staged_file
from demoweigh.envs.rollouts import LONGEST_EPISODE, Actor
from demoweigh.envs.seeds import stream
from demoweigh.envs.simulator import Simulator
from demoweigh.envs.task import Task
from demoweigh.errors import InputError


def record_video(task: Task, actor: Actor, path: Path, seed: int = 0) -> None:
    if path.suffix.lower() != ".mp4":
        raise InputError(f"A video is written as MP4, so its name must end in .mp4, unlike {path}.")
    if sys.platform == "linux" and "DISPLAY" not in os.environ:
        os.environ.setdefault("MUJOCO_GL", "egl")
    # With an option, a MuJoCo task runs in Gymnasium. envpool's renderer ends the process when OpenGL fails.
    drawn = task if task.is_game else Task.named(task.id, **{**task.kwargs, "render_mode": "rgb_array"})
    with closing(Simulator(drawn, 1, stream(seed, "video"))) as simulator, staged_file(path) as draft:
        frames = _frames(simulator, actor)
        first = next(frames)
        with av.open(str(draft), "w") as container:
            video = container.add_stream("h264", Fraction(simulator.fps).limit_denominator(1000))
            video.height, video.width = (size + size % 2 for size in first.shape[:2])
            for frame in islice(chain([first], frames), LONGEST_EPISODE):
                container.mux(video.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            container.mux(video.encode())


def _frames(simulator: Simulator, actor: Actor) -> Iterator[np.ndarray]:
    yield _frame(simulator)
    while True:
        step = simulator.step(np.reshape(actor(simulator.states), (1, -1)))
        yield _frame(simulator)
        if step.terminated[0] or step.truncated[0]:
            return


def _frame(simulator: Simulator) -> np.ndarray:
    try:
        return np.ascontiguousarray(simulator.picture(), dtype=np.uint8)
    except Exception as error:  # each renderer and OpenGL binding has errors of its own
        raise InputError(f"{simulator.task.id} could not be drawn: {error}. Leave out --video.") from error

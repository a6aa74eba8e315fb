"""ROOT LENGTH...: record, with lerobot's own writer and encoder, a set whose frames show their own number."""

import inspect
import sys

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from numbered_frames import SIDE, frame, number_of

KEYS = ("observation.state", "action", "unknown")
CAMERAS = {"observation.images.top": "video", "observation.images.wrist": "image"}

if __name__ == "__main__":
    features = {key: {"dtype": "float32", "shape": (2,), "names": None} for key in KEYS}
    for key, kind in CAMERAS.items():
        features[key] = {"dtype": kind, "shape": (SIDE, SIDE, 3), "names": ["height", "width", "channels"]}
    dataset = LeRobotDataset.create(
        "lab/filmed", 30, features=features, root=sys.argv[1], video_backend="pyav"
    )
    task_is_an_argument = "task" in inspect.signature(dataset.add_frame).parameters
    for episode, length in enumerate(map(int, sys.argv[2:])):
        for step in range(length):
            row = dict.fromkeys(KEYS, np.array([episode, step + 0.5], np.float32))
            row |= dict.fromkeys(CAMERAS, frame(number_of(episode, step)))
            if task_is_an_argument:
                dataset.add_frame(row, task=f"task {episode % 3}")
            else:
                dataset.add_frame(row | {"task": f"task {episode % 3}"})
        dataset.save_episode()
    if hasattr(dataset, "finalize"):
        dataset.finalize()

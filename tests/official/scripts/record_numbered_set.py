"""ROOT LENGTH...: record, with lerobot's own writer, a set in which every action is (episode, step)."""

import inspect
import sys

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

KEYS = ("observation.state", "observation.environment_state", "action")

features = {key: {"dtype": "float32", "shape": (2,), "names": None} for key in KEYS}
dataset = LeRobotDataset.create("lab/numbered", 30, features=features, root=sys.argv[1], use_videos=False)
task_is_an_argument = "task" in inspect.signature(dataset.add_frame).parameters
for episode, length in enumerate(map(int, sys.argv[2:])):
    for step in range(length):
        frame = dict.fromkeys(KEYS, np.array([episode, step], np.float32))
        if task_is_an_argument:
            dataset.add_frame(frame, task="count")
        else:
            dataset.add_frame(frame | {"task": "count"})
    dataset.save_episode()
if hasattr(dataset, "finalize"):
    dataset.finalize()

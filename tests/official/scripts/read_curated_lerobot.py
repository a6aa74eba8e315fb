"""ROOT...: print what lerobot's loader gives for every frame of each set."""

import json
import sys
from pathlib import Path

from lerobot.datasets.lerobot_dataset import LeRobotDataset
from numbered_frames import SIDE, shown

NUMBERS = ("episode_index", "frame_index", "index", "action", "unknown", "action_is_pad")

answers = {}
for root in map(Path, sys.argv[1:]):
    fps = json.loads((root / "meta/info.json").read_text())["fps"]
    has_action = "action" in json.loads((root / "meta/info.json").read_text())["features"]
    ahead = {"action": [0, 1 / fps]} if has_action else None
    real = root.name.startswith("real")  # their clocks are uneven, and their frames show no number
    options = {"tolerance_s": 1.0} if root.name == "real-lerobot21-cr5" else {}
    dataset = LeRobotDataset(
        f"lab/{root.name}", root, delta_timestamps=ahead, video_backend="pyav", **options
    )
    frames = []
    for item in map(dataset.__getitem__, (0, len(dataset) - 1) if real else range(len(dataset))):
        cameras = [item[key] for key in dataset.meta.camera_keys]
        seen = {"task": item["task"], "shown": [shown(image) for image in cameras if image.shape[1] == SIDE]}
        frames.append(seen | {key: item[key].tolist() for key in NUMBERS if key in item})
    mean = dataset.meta.stats["action"]["mean"].tolist() if has_action else None
    answers[root.name] = {"frames": frames, "length": len(dataset), "mean": mean}
print(json.dumps(answers))

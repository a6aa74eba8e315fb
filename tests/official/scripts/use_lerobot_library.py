"""ROOT WEIGHTS: print what lerobot reads of our score file, and the frames that `frame_sampler` draws."""

import json
import sys

from lerobot.datasets import LeRobotDataset
from lerobot.datasets.scores import (
    list_scores,
    load_episode_scores,
    load_scores,
    load_scores_info,
    merge_scores,
)
from torch.utils.data import DataLoader

import demoweigh

root, weights = sys.argv[1:]
whole = LeRobotDataset("lab/numbered", root=root)
part = LeRobotDataset(
    "lab/numbered", root=root, episodes=[4, 1], delta_timestamps={"action": [0, 1 / 30, 2 / 30]}
)
loader = DataLoader(part, batch_size=16, sampler=demoweigh.frame_sampler(part, weights, drop_last_frames=2))
answer = {
    "names": list_scores(whole),
    "info": load_scores_info(whole, "demoweigh", download=False),
    "rows": load_scores(whole, "demoweigh", download=False).to_dict(),
    "episode_4": load_episode_scores(part, "demoweigh", 4, download=False)["weight"].tolist(),
    "drawn": [
        frame for _ in range(20) for batch in loader for frame in batch["action"][:, 0].long().tolist()
    ],
    "heavy": sorted({"jax", "numba", "scipy"} & sys.modules.keys()),
}
merge_scores(whole, ["demoweigh"], name="merged")
print(json.dumps(answer))

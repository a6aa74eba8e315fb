"""The launcher, around a stand-in for lerobot-train. tests/official runs it around the real one."""

import json
import os
import subprocess
import sys

from demoweigh import trainer_command
from tests.numbered_sets import assert_in_proportion, frame_shares, save_weights, write_lerobot

STAND_IN = {
    "lerobot-0.7.1.dist-info/METADATA": "Name: lerobot\nVersion: 0.7.1",
    "lerobot-0.7.1.dist-info/entry_points.txt": "[console_scripts]\nlerobot-train = lerobot.train:main",
    "lerobot/__init__.py": "",
    "lerobot/utils/sample_weighting.py": """
from types import SimpleNamespace as SampleWeightingConfig

def make_sample_weighter(config):
    raise ValueError(f"Unknown sample weighting type: '{config.type}'")
""",
    "lerobot/configs/train.py": """
class TrainPipelineConfig:
    sample_weighting = None

    def validate(self):
        pass
""",
    "lerobot/train.py": """
import json, sys, types
import pyarrow.parquet as pq
from torch.utils.data import DataLoader
from lerobot.configs.train import TrainPipelineConfig

class LeRobotDataset:
    root, fps, delta_timestamps = sys.argv[1], 10, {"action": [0.0, 0.1, 0.2]}
    hf_dataset = types.SimpleNamespace(data=pq.read_table(f"{root}/data"))

    def __getitem__(self, row):
        return [int(number) for number in self.hf_dataset.data["action"][row].as_py()]

def main():
    from lerobot.utils.sample_weighting import make_sample_weighter

    config = TrainPipelineConfig()
    config.validate()
    loader = DataLoader(LeRobotDataset(), batch_size=None, shuffle=True)
    assert make_sample_weighter(config.sample_weighting) is None
    drawn = [frame for _ in range(20) for frame in loader]
    print(json.dumps({"drawn": drawn, "weighting": config.sample_weighting.type}))
""",
}


def test_frames_are_drawn_by_weight_and_the_run_records_how_to_resume(tmp_path):
    for name, text in STAND_IN.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    root = write_lerobot(tmp_path / "cups")
    weights = save_weights(root, tmp_path / "weights.parquet")
    command = trainer_command("lerobot", [str(root)], weights, python=sys.executable)
    answer = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}))
    assert_in_proportion(answer["drawn"], frame_shares(range(12), range(3)))
    assert "demoweigh train-with lerobot" in answer["weighting"]

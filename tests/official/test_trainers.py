"""The weights reach lerobot's and robomimic's own training programs, loaders and score reader."""

import functools
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.environments import SOURCE, interpreter, run_in, run_offline
from demoweigh.api.trainers import export_scores
from tests.numbered_sets import (
    LENGTHS,
    assert_in_proportion,
    frame_shares,
    save_weights,
    step_weights,
    write_robomimic,
)

pytestmark = pytest.mark.official

SCRIPTS = Path(__file__).parent / "scripts"
ACT = [
    "--policy.type=act",
    "--policy.chunk_size=4",
    "--policy.n_action_steps=4",
    "--policy.dim_model=16",
    "--policy.dim_feedforward=16",
    "--policy.n_encoder_layers=1",
    "--policy.n_vae_encoder_layers=1",
]
DIFFUSION = [
    "--policy.type=diffusion",
    "--policy.horizon=4",
    "--policy.n_action_steps=2",
    "--policy.drop_n_last_frames=3",
    "--policy.down_dims=[8]",
    "--policy.diffusion_step_embed_dim=8",
]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The set that a release of lerobot records, and weights for it."""

    @functools.cache
    def record(release):
        root = tmp_path_factory.mktemp("recorded") / "lab" / "numbered"
        run_in(release, SCRIPTS / "record_numbered_set.py", root, *LENGTHS[:6])
        return root, save_weights(root, root.parent / "weights.parquet")

    return record


def train(environment, weights, arguments, log, own_step=0, launcher=()):
    trainer = environment.partition("-")[0]
    command = [sys.executable, "-m", "demoweigh", "train-with", trainer, "--weights", weights]
    return run_offline(
        *[*launcher, *command, "--python", interpreter(environment), "--", *arguments],
        PYTHONPATH=str(SCRIPTS / "spy"),
        DRAWN=str(log),
        OWN_STEP=str(own_step),
        OMP_NUM_THREADS="1",
    )


def batches(result, log, rank=0):
    assert result.returncode == 0, result.stderr[-4000:]
    return [json.loads(line) for line in Path(f"{log}-{rank}").read_text().splitlines()]


def flat(batches):
    return [frame for batch in batches for frame in batch]


def options(release, root, out):
    text = "--dataset.repo_id=lab/numbered --dataset.video_backend=pyav --num_workers=0 --batch_size=20"
    text += " --policy.device=cpu --policy.push_to_hub=false" + " --trackio.enable=false" * (
        release == "lerobot"
    )
    return [*text.split(), f"--dataset.root={root}", f"--output_dir={out}"]


def test_act_draws_by_weight_from_chosen_episodes_and_resumes_exactly(recorded, tmp_path):
    root, weights = recorded("lerobot")
    arguments = [
        *options("lerobot", root, tmp_path / "run"),
        *ACT,
        "--dataset.episodes=[5,1,3]",
        "--steps=60",
    ]
    result = train("lerobot", weights, [*arguments, "--save_freq=31"], tmp_path / "whole")
    whole = batches(result, tmp_path / "whole")
    assert_in_proportion(flat(whole), frame_shares([1, 3, 5], range(4)))

    config = tmp_path / "run/checkpoints/000031/pretrained_model/train_config.json"
    shutil.rmtree(tmp_path / "run/checkpoints/000060")
    resuming = [f"--config_path={config}", "--resume=true"]
    plain = run_offline(interpreter("lerobot").with_name("lerobot-train"), *resuming)
    assert plain.returncode and "resume this run with: demoweigh train-with" in plain.stderr
    result = train("lerobot", weights, resuming, tmp_path / "rest")
    assert batches(result, tmp_path / "rest")[:29] == whole[31:60]


def test_diffusion_keeps_its_dropped_frames_and_held_out_episodes_out(recorded, tmp_path):
    root, weights = recorded("lerobot")
    arguments = [*options("lerobot", root, tmp_path / "run"), *DIFFUSION, "--steps=60", "--num_workers=1"]
    arguments += ["--dataset.exclude_episodes=[0]", "--dataset.eval_split=0.2"]
    drawn = flat(
        batches(train("lerobot", weights, arguments, tmp_path / "log", own_step=1), tmp_path / "log")
    )
    assert_in_proportion(drawn, frame_shares([1, 2, 3, 4], range(-1, 3), skip_last=3))


def test_two_ranks_under_torchrun_share_each_epoch(recorded, tmp_path):
    root, weights = recorded("lerobot")
    arguments = [*options("lerobot", root, tmp_path / "run"), *ACT, "--dataset.episodes=[4,5]", "--steps=20"]
    torchrun = [interpreter("lerobot"), "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    result = train("lerobot", weights, arguments, tmp_path / "log", launcher=torchrun)
    first, second = (batches(result, tmp_path / "log", rank)[:20] for rank in range(2))
    assert first != second
    assert_in_proportion(flat(first + second), frame_shares([4, 5], range(4)))


@pytest.mark.parametrize(
    ("policy", "offsets", "dropped"),
    [(ACT, range(4), 0), (DIFFUSION, range(-1, 3), 3)],
    ids=["act", "diffusion"],
)
def test_the_last_release_for_v21_draws_by_weight(recorded, tmp_path, policy, offsets, dropped):
    root, weights = recorded("lerobot-0.3.3")
    arguments = [*options("lerobot-0.3.3", root, tmp_path / "run"), *policy, "--steps=80"]
    result = train("lerobot-0.3.3", weights, arguments, tmp_path / "log", own_step=-offsets[0])
    assert_in_proportion(flat(batches(result, tmp_path / "log")), frame_shares(range(6), offsets, 0, dropped))


@pytest.mark.parametrize(
    ("option", "message"),
    [("--steps=1", "computed for other data"), ("--dataset.streaming=true", "no streaming")],
)
def test_lerobot_never_falls_back_to_uniform_draws(recorded, tmp_path, option, message):
    root, _ = recorded("lerobot")
    others = save_weights(write_robomimic(tmp_path / "other.hdf5"), tmp_path / "weights.parquet")
    result = train(
        "lerobot", others, [*options("lerobot", root, tmp_path / "run"), *ACT, option], tmp_path / "log"
    )
    assert result.returncode == 2
    assert message in result.stderr.splitlines()[-1]
    assert not list(tmp_path.glob("log*"))


def test_lerobot_reads_the_score_file_and_takes_the_sampler_as_a_library(recorded, tmp_path):
    source, weights = recorded("lerobot")
    root = shutil.copytree(source, tmp_path / "copy")
    file, _ = export_scores(source, weights, out=tmp_path)
    shutil.copytree(file.parent, root / "scores")
    answer = json.loads(
        run_in("lerobot", SCRIPTS / "use_lerobot_library.py", root, weights, PYTHONPATH=SOURCE)
    )
    steps = np.concatenate([step_weights(episode) for episode in range(6)])
    assert (answer["names"], answer["info"]["scorer"], answer["heavy"]) == (["demoweigh"], "demoweigh", [])
    np.testing.assert_allclose(answer["rows"]["weight"], steps / steps.mean())
    np.testing.assert_allclose(answer["episode_4"], step_weights(4) / steps.mean(), rtol=1e-6)
    assert_in_proportion(answer["drawn"], frame_shares([1, 4], range(3), skip_last=2))


def test_robomimics_data_set_is_drawn_by_weight_with_a_mask_and_any_padding(tmp_path):
    file = write_robomimic(tmp_path / "demos.hdf5")
    weights = save_weights(file, tmp_path / "weights.parquet")
    printed = run_in("robomimic", SCRIPTS / "use_robomimic_library.py", file, weights, PYTHONPATH=SOURCE)
    answers = json.loads(printed.splitlines()[-1])
    assert len(answers) == 4
    for answer in answers:
        skipped = 0 if answer["pad_start"] else 2, 0 if answer["pad_end"] else 3
        assert_in_proportion(answer["drawn"], frame_shares([2, 5, 10], range(4), *skipped))


def robomimic_options(folder, file):
    config = {
        "algo_name": "bc",
        "experiment": {
            "validate": True,
            "epoch_every_n_steps": 80,
            "validation_epoch_every_n_steps": 1,
            "rollout": {"enabled": False},
            "logging": {"log_tb": False},
        },
        "train": {
            "data": str(file),
            "output_dir": str(folder / "run"),
            "hdf5_filter_key": "train",
            "hdf5_validation_filter_key": "valid",
            "dataset_keys": ["actions"],
            "seq_length": 4,
            "batch_size": 11,
            "num_epochs": 1,
            "cuda": False,
        },
        "algo": {"actor_layer_dims": [], "rnn": {"enabled": True, "horizon": 4, "hidden_dim": 8}},
        "observation": {"modalities": {"obs": {"low_dim": ["object"]}}},
    }
    (folder / "config.json").write_text(json.dumps(config))
    return ["--config", folder / "config.json"]


def test_robomimics_trainer_draws_by_weight_and_validates_as_before(tmp_path):
    file = write_robomimic(tmp_path / "demos.hdf5")
    weights = save_weights(file, tmp_path / "weights.parquet")
    result = train("robomimic", weights, robomimic_options(tmp_path, file), tmp_path / "log")
    *training, validation = batches(result, tmp_path / "log")
    assert "finished run successfully" in result.stdout
    assert_in_proportion(flat(training), frame_shares([2, 5, 10], range(4)))
    assert len({step for episode, step in validation if episode == 1}) == 11


def test_robomimics_trainer_stops_at_weights_for_other_data(tmp_path):
    weights = save_weights(write_robomimic(tmp_path / "old.hdf5"), tmp_path / "weights.parquet")
    arguments = robomimic_options(tmp_path, write_robomimic(tmp_path / "new.hdf5", shift=0.5))
    result = train("robomimic", weights, arguments, tmp_path / "log")
    assert result.returncode == 2
    assert "computed for other data" in result.stderr

import json

import h5py
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import demoweigh
from demoweigh import Dataset

KEYS = {"robot0_eef_pos": 3, "robot0_eef_quat": 4, "object": 14, "robot0_gripper_qpos": 2}


def wandering(seed, noise=0.1, episodes=12):
    rng = np.random.default_rng(seed)
    states = rng.normal(size=(episodes, 1, 2)) + rng.normal(0, 0.05, (episodes, 30, 2)).cumsum(axis=1)
    return Dataset.from_arrays(states, states + rng.normal(0, noise, states.shape))


def write_robomimic(path, seed, masks=()):
    """Returns the recipe's states and the actions, each [episodes, steps, width]."""
    rng = np.random.default_rng(seed)
    states = rng.normal(0, 1 + seed, (6, 1, 23)) + rng.normal(0, 0.02, (6, 40, 23)).cumsum(axis=1)
    actions = rng.normal(size=(6, 40, 7)) * np.arange(1, 8)
    with h5py.File(path, "w") as file:
        for number in range(6):
            file[f"data/demo_{number}/actions"] = actions[number]
            parts = np.split(states[number], np.cumsum(list(KEYS.values()))[:-1], axis=1)
            for key, values in zip(KEYS, parts, strict=True):
                file[f"data/demo_{number}/obs/{key}"] = values
        for place, mask in enumerate(masks):
            file[f"mask/{mask}"] = np.array([f"demo_{3 * place + n}" for n in range(3)], "S")
    return states[..., :21], actions


def test_the_robomimic_recipe_in_one_command(cli, tmp_path):
    reference = write_robomimic(tmp_path / "ph.hdf5", 0, ["train"])
    states, actions = write_robomimic(tmp_path / "mh.hdf5", 1, ["better", "worse"])
    masks = ["--mask", "better", "--mask", "worse"]
    outcome = cli(
        "compare", tmp_path / "ph.hdf5", tmp_path / "mh.hdf5", *masks, "--recipe", "robomimic", "--json"
    )
    sets = json.loads(outcome.out)["sets"]
    assert [row["name"] for row in sets] == ["ph", "mh:better", "mh:worse"]
    points, worse = states[3:].reshape(-1, 21) / reference[0].std(axis=(0, 1)), actions[3:].reshape(-1, 7)
    near, spread = cdist(points, points) <= 0.2, reference[1].std(axis=(0, 1))
    weights = np.repeat([spread[:3].max(), spread[3:6].max(), spread[6]], [3, 3, 1]) ** -2.0
    squares = (worse - near @ worse / near.sum(axis=1)[:, None]) ** 2
    assert sets[2]["action_variance"]["value"] == pytest.approx((squares @ weights).mean())
    assert sets[2]["state_similarity"]["value"] == pytest.approx(near.mean())
    assert near.sum() > 2 * len(near)


def test_one_scaling_shows_what_separate_scalings_would_hide():
    quiet = wandering(0)
    loud = Dataset.from_arrays(quiet.states, 3 * quiet.actions, episode_ends=quiet.offsets[1:])
    first, second = demoweigh.compare(quiet, loud).sets
    assert second.action_variance.value == pytest.approx(9 * first.action_variance.value)
    assert second.other_action_variance.value == pytest.approx(9 * first.other_action_variance.value)
    assert first.action_variance.high < second.action_variance.low


@pytest.mark.parametrize("metric", ["action_variance", "state_similarity"])
def test_intervals_cover_the_mean_of_repeated_collections(metric):
    intervals = [
        getattr(row, metric) for row in demoweigh.compare([wandering(s, episodes=40) for s in range(80)]).sets
    ]
    truth = np.mean([interval.value for interval in intervals])
    assert np.mean([interval.low <= truth <= interval.high for interval in intervals]) >= 0.85
    half_widths = [(interval.high - interval.low) / 2 for interval in intervals]
    assert np.mean(half_widths) < 3 * np.std([interval.value for interval in intervals])


def test_the_table_shows_names_as_text_and_says_what_is_undefined(cli, tmp_path):
    paths = [tmp_path / "[red]a.npy", tmp_path / "b.npy"]
    for seed, path in enumerate(paths):
        np.save(path, np.hstack([wandering(seed).states, wandering(seed).actions]))
    text = cli("compare", *paths, "--state-width", 2).out
    assert "[red]a" in text
    assert "Other episodes only: undefined" in text
    assert "nan" not in text
    assert (
        json.loads(cli("compare", *paths, "--state-width", 2, "--json").out)["sets"][0]["horizon"]["low"]
        is None
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "nothing to compare. Give two sets, or two of --mask. The masks are better"),
        (["--mask", "better", "--mask", "best"], "mask called best"),
        (["--recipe", "lerobot"], "no recipe called lerobot"),
        (["--epsilon", "-1"], "epsilon"),
    ],
)
def test_unusable_options_are_refused(cli, tmp_path, options, cause):
    write_robomimic(tmp_path / "mh.hdf5", 0, ["better", "worse"])
    outcome = cli("compare", tmp_path / "mh.hdf5", *options)
    assert outcome.status == 2
    assert cause in outcome.err


def test_sets_that_cannot_share_a_scaling_are_refused():
    with pytest.raises(demoweigh.InputError, match="differ in shape"):
        demoweigh.compare(wandering(0), Dataset.from_arrays(np.ones((5, 3)), np.ones((5, 2))))
    with pytest.raises(demoweigh.InputError, match="7 action values"):
        demoweigh.compare(wandering(0), wandering(1), recipe="robomimic")

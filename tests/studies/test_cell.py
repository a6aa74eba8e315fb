from pathlib import Path

import numpy as np
import pytest

from demoweigh.errors import InputError
from demoweigh.studies import cell as cell_module
from demoweigh.studies.cell import run_cell
from demoweigh.studies.study import Plan, Recipe
from demoweigh.studies.study_file import read_study


def run(recipe, **changes):
    study = read_study("pmobstacle", **{"test_noise": [0.02], "training": {"updates": 1}} | changes)
    return run_cell(Path(), Plan(study).cell(recipe, 7))


@pytest.fixture
def rollouts(monkeypatch):
    """Every call that runs episodes: its purpose, its actor and the episodes."""
    calls, real = [], cell_module.noisy_episodes

    def spy(task, actor, *arguments, **options):
        calls.append((options["purpose"], actor, real(task, actor, *arguments, **options)))
        return calls[-1][2]

    monkeypatch.setattr(cell_module, "noisy_episodes", spy)
    return calls


def test_a_clone_learns_the_task_and_an_untrained_one_does_not():
    recipe = Recipe(20, 0.02, 0.0)
    assert run(recipe, training={"updates": 2000})["success"][0] > 90 > 50 > run(recipe)["success"][0]


def test_floored_scaling_and_jitter_are_applied_alike_in_training_and_acting():
    recipe, training = Recipe(20, 0.02, 0.0), {"updates": 2000, "least_spread": 0.5}
    assert run(recipe, training=training | {"jitter": 0.01})["success"][0] > 90
    assert run(recipe, training=training | {"jitter": 5})["success"][0] < 50


def test_the_two_noises_spread_states_alike_and_only_policy_noise_spreads_actions():
    system, policy = run(Recipe(100, 0.02, 0.0)), run(Recipe(100, 0.0, 0.02))
    assert policy["state_similarity"] == pytest.approx(system["state_similarity"], rel=0.25)
    assert policy["action_variance"] - system["action_variance"] == pytest.approx(
        (0.02 / 0.04) ** 2, rel=0.15
    )


def test_the_checkpoint_is_chosen_on_other_episodes_than_it_is_scored_on(rollouts):
    options = {"task_options": {"starts": "anywhere"}, "training": {"updates": 750, "checkpoints": 3}}
    result = run(Recipe(5, 0.02, 0.0), **options)
    choosing = [call for call in rollouts if call[0] == "select"]
    [(_, chosen, scored)] = [call for call in rollouts if call[0] == "evaluate"]
    successes = {id(actor): sum(episode.success for episode in run) for _, actor, run in choosing}
    assert len(successes) == 3
    assert successes[id(chosen)] == max(successes.values())
    assert result["success"][0] == sum(episode.success for episode in scored)
    seen = {tuple(e.states[0]) for purpose, _, run in rollouts if purpose != "evaluate" for e in run}
    assert seen.isdisjoint(tuple(episode.states[0]) for episode in scored)


def test_failed_demonstrations_are_replaced_when_asked(rollouts):
    result = run(Recipe(30, 0.05, 0.05), successful_only=True)
    collected = [episode for purpose, _, run in rollouts if purpose.startswith("collect") for episode in run]
    kept = [len(episode) for episode in collected if episode.success]
    assert result["attempts"] == len(collected) > len(kept) == 30
    assert result["steps"] == np.sum(kept)


def test_a_demonstrator_that_never_succeeds_is_given_up_on():
    with pytest.raises(InputError, match=r"Only \d of \d+ demonstrations"):
        run(Recipe(50, 0.0, 50.0), successful_only=True)

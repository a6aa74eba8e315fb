import pytest

from demoweigh import InputError
from demoweigh.learn.settings import configured


def test_changes_by_full_or_unique_name():
    config = configured(
        "wgail", "paper", {"beta": 0, "agent.discount": 0.9, "architecture.hidden": "8,4", "steps": 1e6}
    )
    assert (config.weighting.beta, config.agent.discount, config.start.architecture.hidden) == (
        0,
        0.9,
        (8, 4),
    )
    assert (config.steps, config.start.steps, config.agent.policy_step) == (1_000_000, 0, "trpo")


@pytest.mark.parametrize(
    ("method", "changes", "message"),
    [
        ("dagger", {}, "bc, gail"),
        ("bc", {"beta": 1}, "no single setting"),
        ("gail", {"hidden": 8}, "discriminator.hidden"),
        ("bc", {"steps": 0}, "whole number from 1 to"),
        ("bc", {"steps": 1.5}, "whole number"),
        ("bc", {"validation": 1}, "from 0 to 0.5"),
        ("bc", {"learning_rate": float("nan")}, "above 0"),
        ("bc", {"head": "flow"}, "mse, gaussian"),
        ("ppo", {"head": "mse"}, "gaussian head"),
        ("ppo", {"copies": 1, "length": 2}, "fewer steps"),
    ],
)
def test_refusals(method, changes, message):
    with pytest.raises(InputError, match=message):
        configured(method, changes=changes)

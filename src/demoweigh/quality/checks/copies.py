"""Actions that are only the measured state written down a second time."""

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Signals

SAME = 0.999995
FEWEST_CHANGES = 8
REMEDY = "Record the commanded targets. Failing that, use the next state as the action."


def action_copies_state(signals: Signals) -> Outcome:
    actions = signals.actions
    if signals.dataset.discrete:
        raise CannotRun("the actions are categories")
    findings = []
    copies, moving = _copies(signals, 0)
    everywhere = copies.sum(axis=1) > moving.sum(axis=1) / 2
    if everywhere.any():
        findings.append(
            Finding(
                "action_copies_state",
                f"The state of the same step is repeated in {actions.describe(np.flatnonzero(everywhere))}, "
                "so a policy that imitates it learns to stay where it is.",
                REMEDY,
                "fault" if everywhere.sum() >= moving.any(axis=1).sum() / 2 else "warning",
            )
        )
    ahead = (_copies(signals, 1)[0].sum(axis=1) > moving.sum(axis=1) / 2) & ~everywhere
    if ahead.any():
        findings.append(
            Finding(
                "action_copies_state",
                f"The next step's state equals {actions.describe(np.flatnonzero(ahead))} exactly.",
                "That can be learned from, but a measured target carries no contact force.",
                "note",
            )
        )
    copies[everywhere] = moving[everywhere] = False
    affected = copies.sum(axis=0) >= np.maximum(moving.sum(axis=0) / 3, 1)
    findings += [
        signals.finding(
            "action_copies_state",
            "Unlike in the other episodes, the state of the same step is repeated in "
            f"{actions.describe(np.flatnonzero(copies[:, episode]))}.",
            REMEDY,
            "fault",
            episode,
        )
        for episode in np.flatnonzero(affected)
    ]
    return findings, 2 * norm.FAULT * affected


def _copies(signals: Signals, ahead: int) -> tuple[np.ndarray, np.ndarray]:
    """[C, E] twice: whether each action changes exactly as some state does `ahead` steps later, and at all.

    Changes are compared by correlation, so that a copy in other units is still a copy.
    """
    time, states, actions = signals.time, signals.states.values, signals.actions.values
    later, rows = time.shifted(ahead), signals.sample[:3000]
    partners = (actions[:, rows] @ states[:, later[rows]].T).argmax(axis=1)
    usable = (time.position > 0) & (time.remaining >= ahead)
    count = np.maximum(time.total(usable), 1)
    copies, moving = np.zeros((2, len(actions), len(count)), dtype=bool)
    for channel, partner in enumerate(partners):
        action = time.change(actions[channel]).astype(np.float64) * usable
        state = time.change(states[partner].take(later)).astype(np.float64) * usable
        action_sum, state_sum = time.total(action), time.total(state)
        together = time.total(action * state) - action_sum * state_sum / count
        spreads = (time.total(action**2) - action_sum**2 / count) * (
            time.total(state**2) - state_sum**2 / count
        )
        moving[channel] = time.total(action != 0) >= FEWEST_CHANGES
        copies[channel] = moving[channel] & (spreads > 0) & (together > SAME * np.sqrt(np.abs(spreads)))
    return copies, moving

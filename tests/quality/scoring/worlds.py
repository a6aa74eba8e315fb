"""Small demonstrators whose quality is known by construction."""

import numpy as np

import demoweigh


def circling(rng, *, noise=0.0, turn=1.0, steps=150, shove=0.01, speed=1.0, wrong=None):
    """States and relative actions of a point that is steered around the unit circle.

    `turn` picks the direction, `noise` is recorded, `shove` is not, and in the range `wrong` the
    demonstrator goes the other way.
    """
    position, states, actions = np.array([1.0, 0.0]) + rng.normal(0, 0.02, 2), [], []
    for step in range(steps):
        way = -turn if wrong and wrong[0] <= step < wrong[1] else turn
        action = way * np.array([-position[1], position[0]]) + 3 * (1 - np.hypot(*position)) * position
        action = speed * action + rng.normal(0, noise, 2)
        states.append(position)
        actions.append(action)
        position = position + 0.08 * action + rng.normal(0, shove, 2)
    return np.array(states), np.array(actions)


def episodes(*kinds, seed=0):
    """Each kind is a count and the keywords of `circling`."""
    rng = np.random.default_rng(seed)
    return [circling(rng, **keywords) for count, keywords in kinds for _ in range(count)]


def dataset(pairs, **keywords):
    return demoweigh.Dataset.from_arrays([p[0] for p in pairs], [p[1] for p in pairs], **keywords)


def weights(audit):
    return np.array([episode.weight for episode in audit.episodes])


def scores(audit):
    return np.array([episode.score for episode in audit.episodes])


def verdicts(audit):
    return [episode.verdict for episode in audit.episodes]


def reaching(count, *, place=None, noise=0.0004, seed=0):
    """Reach for an object that is not in the state, then carry it to `place`. Rewards are −distance."""
    rng, made = np.random.default_rng(seed), []
    for _ in range(count):
        target, position, rows = rng.uniform(0.2, 0.6, 3), rng.normal(0, 0.01, 3), []
        for step in range(40 if place is None else 80):
            goal = target if step < 40 else np.array(place)
            move = 0.12 * (goal - position) + rng.normal(0, noise, 3)
            rows.append((position, move, -np.linalg.norm(goal - position)))
            position = position + move
        made.append(tuple(map(np.array, zip(*rows, strict=True))))
    return made

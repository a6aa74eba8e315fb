"""Parts of the task where episodes scatter, and places where they act differently in like states."""

from collections.abc import Iterator

import numpy as np

from demoweigh.quality.advice.records import Range, Suggestion, located
from demoweigh.quality.advice.survey import Survey, squared_distances
from demoweigh.quality.metrics import StepMetrics

PHASES = 10
THIN_SHARE = 0.4
PLACES = 1000
PLACE_SIZE = 20
DISPUTED_VARIANCE = 0.1
DISPUTED_RATIO = 2.5
FEWEST_DISPUTANTS = 4


def thin_phase(survey: Survey) -> Iterator[Suggestion]:
    """The stretch of the task in which steps most often have no neighbour in another episode."""
    rows, alone = survey.probes, survey.visitors == 0
    phase = (survey.progress(rows) * PHASES).astype(int)
    counts = np.bincount(phase, minlength=PHASES)
    shares = np.bincount(phase, alone, PHASES) / counts.clip(PLACE_SIZE)
    thin = shares >= max(THIN_SHARE, 2 * np.median(shares[counts > 0]))
    if not thin.any():
        return
    stretches = np.cumsum(~thin)
    worst = np.flatnonzero(thin & (stretches == stretches[shares.argmax()]))
    inside = np.isin(phase, worst)
    lone = rows[inside & alone]
    owners = survey.dataset.episode_of_step[lone]
    lone = lone[np.argsort(-np.bincount(owners)[owners], kind="stable")]
    begin, end = worst[0] / PHASES, (worst[-1] + 1) / PHASES
    where = _extent(survey, lone, survey.features.states[lone].var(axis=0))
    length = survey.dataset.lengths[survey.dataset.episode_of_step[lone[0]]]
    yield Suggestion(
        "phase",
        f"Record more of the part from {begin:.0%} to {end:.0%} of the way through{located(where)}. "
        f"There {alone[inside].mean():.0%} of the steps have no like state in another episode, "
        f"against {alone[~inside].mean():.0%} elsewhere.",
        survey.ids(lone),
        where,
        survey.task,
        (int(begin * length), int(np.ceil(end * length))),
    )


def disagreement(survey: Survey, steps: StepMetrics) -> Iterator[Suggestion]:
    """The place where most steps, from several episodes, act unlike their neighbours in other episodes."""
    rows = survey.shuffled[~np.isnan(steps.other_action_variance[survey.shuffled])][:PLACES]
    if len(rows) < 5 * PLACE_SIZE:
        return
    states, variance = survey.features.states[rows], steps.other_action_variance[rows]
    places = np.argpartition(squared_distances(states, states), PLACE_SIZE, axis=1)[:, :PLACE_SIZE]
    owners = np.sort(survey.dataset.episode_of_step[rows][places], axis=1)
    shared = np.count_nonzero(np.diff(owners, axis=1), axis=1) + 1 >= FEWEST_DISPUTANTS
    typical = np.where(shared, np.median(variance[places], axis=1), 0.0)
    if typical.max() < max(DISPUTED_VARIANCE, DISPUTED_RATIO * variance.mean()):
        return
    place = rows[places[typical.argmax()]]
    place = place[np.argsort(-steps.other_action_variance[place], kind="stable")]
    here = survey.features.states[place]
    where = _extent(survey, place, here.mean(axis=0) ** 2 + (1 - here.var(axis=0)).clip(0))
    spread = np.bincount(survey.features.action_sources, survey.features.actions[place].var(axis=0))
    step = int(survey.step(place)[0])
    yield Suggestion(
        "disagreement",
        f"The demonstrations disagree about {survey.dataset.action.names[spread.argmax()]} near "
        f"{np.median(survey.progress(place)):.0%} of the way through{located(where)}. "
        "Settle on one way to act there, and record that.",
        survey.ids(place),
        where,
        survey.task,
        (step, step + 1),
    )


def _extent(survey: Survey, rows: np.ndarray, importance: np.ndarray) -> tuple[Range, ...]:
    """Where most of the rows lie, in the columns that matter most."""
    return tuple(
        Range(survey.dataset.state.names[column], *np.quantile(survey.raw(rows, column), [0.1, 0.9]).tolist())
        for column in survey.telling_columns(importance)
    )

"""Finding the gripper, and the step at which each episode grasps."""

import re

import numpy as np

from demoweigh.quality.advice.survey import Survey, spread

GRIPPER = re.compile(r"grip|finger|jaw|claw|thumb|hand.?(index|middle|ring|little|pinky)", re.IGNORECASE)


def grasp_rows(survey: Survey) -> np.ndarray:
    """In each episode that uses the gripper, the first step halfway to its farthest from how it began."""
    grippers = _gripper_values(survey)
    unit = spread(grippers[survey.sample])
    grippers = grippers[:, unit > 0] / unit[unit > 0]
    grasps = []
    for rows in survey.rows_by_episode if grippers.size else ():
        moved = np.linalg.norm(grippers[rows] - grippers[rows[0]], axis=1)
        if moved.max() > 1:
            grasps.append(rows[np.argmax(moved > moved.max() / 2)])
    return np.array(grasps, np.intp)


def _gripper_values(survey: Survey) -> np.ndarray:
    """[N, grippers]: columns named as such, or else a two-valued last action beside continuous ones."""
    dataset = survey.dataset
    for layout, values in ((dataset.action, dataset.actions), (dataset.state, dataset.states)):
        if named := [column for column, name in enumerate(layout.names) if GRIPPER.search(name)]:
            return values[:, named].astype(np.float64)
    levels = [len(np.unique(column)) for column in dataset.actions[survey.sample].T]
    is_switch = len(levels) > 3 and levels[-1] == 2 and levels[0] > 2
    return dataset.actions[:, [-1] if is_switch else []].astype(np.float64)

"""Which columns of a source are the state, the action, the cameras and the bookkeeping."""

import fnmatch
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from demoweigh.errors import InputError
from demoweigh.formats.files import NotDemonstrations, listed, natural
from demoweigh.formats.options import ReadOptions

# A source's arrays by key. Each has a `shape` and a `dtype`, and is read only by `np.asarray`.
# It may have `is_image`, which is true if its rows are encoded images.
Columns = Mapping[str, Any]

_THINGS = "episode ep demo demonstration trajectory traj trial rollout run"
_ENDINGS = ",_index,_id,_ids,id,_idx,_number,_num,_no,_no.,_nr,_name,_#,#"
ROLES = {
    "reward": "rewards reward next.reward rews rew expert_rewards",
    "timestamp": "timestamp timestamps time time_s time_(s) time_[s] time_sec timestamp_s",
    "success": "success next.success is_success successes infos/success infos/is_success",
    "terminated": "terminations terminals terminated is_terminal",
    "truncated": "truncations timeouts truncated timeout",
    "task": "task task_name task_id language_instruction observation/natural_language_instruction "
    "instruction",
    "episode": " ".join(thing + ending for thing in _THINGS.split() for ending in _ENDINGS.split(",")),
    "step": "frame_index step step_index step_id frame timestep time_step step_idx",
    "clock": "t",
    "done": "dones done next.done terminal is_last",
    "start": "episode_starts episode_start is_first",
    "alive": "expert_masks masks",
}
_MARKS = ("episode", "step", "clock", "done", "start", "alive")
_BOOKKEEPING = {name for names in ROLES.values() for name in names.split()}
_ACTIONS = "action actions acts expert_actions expert_acs acs act a u"
_STATES = "observation.state observation/state observations/qpos observations observation obs expert_states "
_STATES += "expert_obs state states s"
# Where all of a recipe's first keys are present, it is the default state, with any of its other keys.
_RECIPES = (
    ("observation.state", "observation.environment_state"),
    (
        "obs/robot0_eef_pos obs/robot0_eef_quat obs/robot0_gripper_qpos",
        "obs/robot1_eef_pos obs/robot1_eef_quat obs/robot1_gripper_qpos obs/object",
    ),
    ("obs/ee_states obs/gripper_states", "obs/joint_states"),
)
_NEVER_DATA = re.compile(
    r"(^|[./_])(next|infos?|metadata|index_level|is_pad|mask|probs?|embedding|timestamps?|discount|returns?"
    r"|terminate_episode|annotation|compress_len|seed|unnamed:)($|[./_])|^$"
    r"|^(?!(action|state|obs|observation)s?[./_])(.*[./_])?(index|idx|id)$"  # action_index may be a finger
)
_AN_ACTION = re.compile(r"(^|[./_])actions?($|[./_])")
_CARRIED = re.compile(r"source[./]")  # what a conversion keeps beside the state and action
_PICTURE = re.compile(r"image|img|rgb|cam|depth|pixels", re.IGNORECASE)


@dataclass(frozen=True)
class Keys:
    """`roles` maps each of `ROLES` that the source has to its key. `following` holds the next states.

    `unusable` are named like parts of the state or action, but do not hold numbers.
    """

    state: tuple[str, ...]
    action: tuple[str, ...]
    cameras: tuple[str, ...]
    roles: Mapping[str, str]
    following: tuple[str, ...]
    unusable: tuple[str, ...]

    def needed(self, to_cut: bool) -> list[str]:
        """The keys to read. Those that only mark where episodes end are needed only `to_cut` flat rows."""
        roles = [key for role, key in self.roles.items() if to_cut or role not in _MARKS]
        return list(dict.fromkeys([*self.action, *self.state, *roles, *self.following]))


@lru_cache(maxsize=4096)
def plain(key: str) -> str:
    """A key without the differences of case and spacing that people type."""
    return re.sub(r"[\s-]+", "_", key.strip().casefold())


def find_roles(keys: Iterable[str]) -> dict[str, str]:
    spelled = {plain(key): key for key in keys}
    matches = {role: [spelled[n] for n in names.split() if n in spelled] for role, names in ROLES.items()}
    return {role: found[0] for role, found in matches.items() if found}


def names_an_action(names: list[str], options: ReadOptions) -> bool:
    """Whether a row of text could be the header of a table of steps."""
    if not options.action:
        return len(names) > 1 and bool(_first(_ACTIONS, names))
    return len(names) > 1 and any(_matches(name, names, names) for name in options.action)


def choose_keys(path: Path, columns: Columns, options: ReadOptions, filmed: bool = False) -> Keys:
    """A source with cameras needs no state. `filmed` says that it has some that are not among its columns."""
    arrays = {key: column for key, column in columns.items() if column.shape}
    cameras = tuple(key for key, column in arrays.items() if _is_camera(key, column))
    numeric = [key for key, column in arrays.items() if column.dtype.kind in "biuf"]
    roles = _roles(path, arrays, numeric, options)
    others = [
        key
        for key in arrays
        if key not in (*cameras, *roles.values())
        and plain(key) not in _BOOKKEEPING
        and not _NEVER_DATA.search(plain(key))
    ]
    if filmed := filmed or bool(cameras):
        others = [key for key in others if 0 not in arrays[key].shape[1:]]
    usable = [key for key in others if arrays[key].dtype.kind in "biuf"]
    action = _named(path, options.action, numeric, usable, "--action") or _first(_ACTIONS, usable)
    rest = [key for key in usable if key not in action and not _AN_ACTION.search(plain(key))]
    state = _named(path, options.state, numeric, usable, "--state") or _default_state(rest, filmed)
    for name, keys in (("action", action), ("state", state)):
        if not keys and not (name == "state" and filmed):
            held = listed((key if key in numeric else f"{key} (not numbers)" for key in columns), 30)
            raise NotDemonstrations(
                f"{path} has no {name} key. It holds {held or 'nothing'}. Name the {name} with --{name}."
            )
    families = [names for names, given in ((_STATES, options.state), (_ACTIONS, options.action)) if not given]
    unusable = tuple(key for names in families for key in _first(names, others) if key not in usable)
    steps = arrays[action[0]].shape[0]
    roles = {role: key for role, key in roles.items() if _is_stepwise(role, arrays[key].shape[0], steps)}
    following = tuple(f"next_{key}" for key in state)
    return Keys(state, action, cameras, roles, following if set(following) <= set(numeric) else (), unusable)


def _roles(path: Path, arrays: Columns, numeric: list[str], options: ReadOptions) -> dict[str, str]:
    single = [key for key, column in arrays.items() if column.shape[1:] in ((), (1,))]
    roles = {
        role: key for role, key in find_roles(single).items() if role in ("episode", "task") or key in numeric
    }
    if options.episode_column:
        roles["episode"] = _named(path, [options.episode_column], single, single, "--episode-column")[0]
    return roles


def _is_stepwise(role: str, rows: int, steps: int) -> bool:
    """Writers leave placeholders for what they did not record, and some name each episode only once."""
    return rows >= steps or (rows > 1 and role not in ("episode", "task"))


def _is_camera(key: str, column: Any) -> bool:
    if getattr(column, "is_image", False):
        return True
    shape = column.shape[1:]
    if len(shape) == 3 and min(shape[0], shape[2]) <= 4 and sorted(shape)[1] >= 8:
        return True
    signs = (column.dtype == "uint8", bool(_PICTURE.search(key)))
    return (len(shape) == 3 and all(signs)) or (len(shape) >= 2 and sorted(shape)[-2] > 4 and any(signs))


def _default_state(keys: list[str], filmed: bool) -> tuple[str, ...]:
    for required, optional in _RECIPES:
        if set(required.split()) <= set(keys):
            return tuple(key for key in f"{required} {optional}".split() if key in keys)
    return _first(_STATES, keys) or tuple(key for key in keys if not (filmed and _CARRIED.match(key)))


def _first(names: str, keys: list[str]) -> tuple[str, ...]:
    return next((found for name in names.split() if (found := _family(name, keys))), ())


def _family(name: str, keys: list[str]) -> tuple[str, ...]:
    """The key `name`, or else its members, such as obs/x, obs.x, obs_x, obs[0] and obs0."""
    if exact := [key for key in keys if plain(key) == name]:
        return (exact[0],)
    member = re.compile(re.escape(name) + (r"([./_\[].*|\d+)" if len(name) > 1 else r"[._\[]?\d+\]?"))
    members = [key for key in keys if member.fullmatch(plain(key))]
    numbered = len({re.sub(r"[0-9]+", "#", key) for key in members}) == 1
    return tuple(sorted(members, key=natural) if numbered else members)


def _named(
    path: Path, names: Iterable[str], keys: list[str], usable: list[str], flag: str
) -> tuple[str, ...]:
    """The keys that a user means: in full, by their last part, as a family or by a pattern."""
    chosen: list[str] = []
    for name in names:
        found = _matches(name, keys, usable)
        if not found:
            raise InputError(
                f"{path} has no usable key {name}, which {flag} names. Choose from {listed(keys, 30)}."
            )
        chosen += found
    return tuple(dict.fromkeys(chosen))


def _matches(name: str, keys: list[str], usable: list[str]) -> Sequence[str]:
    wanted = plain(name)
    tails = [key for key in usable if plain(key).endswith((f"/{wanted}", f".{wanted}"))]
    return (
        [key for key in keys if key == name]
        or [key for key in keys if plain(key) == wanted]
        or (tails if len(tails) == 1 else [])
        or _family(wanted, usable)
        or fnmatch.filter(keys, name)
    )

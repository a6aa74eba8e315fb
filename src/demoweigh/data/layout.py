"""What the columns of a state or action vector mean."""

from dataclasses import dataclass

from demoweigh.errors import InputError


@dataclass(frozen=True)
class Layout:
    """The source's `keys` that were joined into the vector, and one of `names` for each column.

    Rotations are declared by the source's names or by the user, never guessed from a width.
    `quaternions` holds the first column of each run of four; `angles` holds columns in radians that
    wrap at ±π.
    """

    keys: tuple[str, ...]
    names: tuple[str, ...]
    quaternions: tuple[int, ...] = ()
    angles: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        for kind, columns, span in (("quaternion", self.quaternions, 4), ("angle", self.angles, 1)):
            if outside := [column for column in columns if not 0 <= column <= len(self.names) - span]:
                raise InputError(f"No {kind} fits at column {outside[0]} of {len(self.names)}.")

    @classmethod
    def numbered(cls, key: str, width: int) -> "Layout":
        return cls((key,), tuple(f"{key}[{column}]" for column in range(width)))

"""What the columns of a state or action vector mean."""

from dataclasses import dataclass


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

    @classmethod
    def numbered(cls, key: str, width: int) -> "Layout":
        return cls((key,), tuple(f"{key}[{column}]" for column in range(width)))

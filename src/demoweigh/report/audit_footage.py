"""What the report shows of the cameras: links to the videos, and a bounded number of small stills."""

import base64
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from demoweigh.data.episode import Footage
from demoweigh.errors import InputError
from demoweigh.formats.footage import as_image
from demoweigh.progress import track
from demoweigh.quality.assessment import Assessment, EpisodeAssessment
from demoweigh.report.audit_wording import gravest_first

STILL_SIZE = 288  # pixels, along the longer side
STILLS_AN_EPISODE = 3
# Stored images are cheap to read. Video that nearly every browser plays gets only a few, for the worst.
MOST_STILLS = {"images": 150, "unplayable": 45, "playable": 3}
_PLAYABLE = {"h264", "av1", "vp8", "vp9"}


def video_links(audit: Assessment, folder: Path) -> dict[str, Any]:
    """Each file's address from `folder`, and each episode's [camera, file number, starting second]."""
    files: dict[Path, int] = {}
    clips: dict[int, list[tuple[str, int, float]]] = {}
    for position, episode in enumerate(audit.dataset):
        for camera, footage in episode.cameras.items():
            if footage.video:
                path, start = footage.video
                clips.setdefault(position, []).append((camera, files.setdefault(path, len(files)), start))
    parents = {parent: n for n, parent in enumerate(dict.fromkeys(path.parent for path in files))}
    return {
        "folders": [_addresses(parent.resolve(), folder.resolve()) for parent in parents],
        "files": [[parents[path.parent], quote(os.fsencode(path.name))] for path in files],
        "clips": clips,
    }


def _addresses(home: Path, base: Path) -> list[str]:
    """The relative address survives moving the report with its data, the absolute one moving it alone."""
    if home.anchor != base.anchor:
        return [home.as_uri()]
    return [f"./{quote(os.fsencode(Path(os.path.relpath(home, base)).as_posix()))}", home.as_uri()]


def stills(audit: Assessment, order: list[int]) -> dict[int, list[tuple[int, str]]]:
    """By position, the (step, image) of one camera, for the first episodes in `order` that have any."""
    episodes = audit.dataset.episodes
    used = audit.sight.cameras[0] if audit.sight else ""
    cameras = ((p, episodes[p].cameras) for p in order)
    filmed = [(p, own[used if used in own else next(iter(own))]) for p, own in cameras if own]
    if not filmed:
        return {}
    kind = _kind(filmed[0][1])
    each = 1 if kind == "playable" else STILLS_AN_EPISODE
    return {
        position: list(_stills(footage, _telling_steps(audit.episodes[position], each)))
        for position, footage in track(filmed[: MOST_STILLS[kind] // each], "Taking stills")
    }


def _kind(footage: Footage) -> str:
    if footage.video is None:
        return "images"
    import av

    try:
        with av.open(str(footage.video[0])) as container:
            codec = container.streams.video[0].codec_context
            plays = codec.codec.canonical_name in _PLAYABLE and codec.pix_fmt in ("yuv420p", "yuvj420p")
    except (av.FFmpegError, OSError, IndexError, AttributeError):
        plays = False
    return "playable" if plays else "unplayable"


def _telling_steps(episode: EpisodeAssessment, count: int) -> list[int]:
    """Where the gravest findings begin, and then the first, last and middle step."""
    last = episode.steps - 1
    flagged = [min(f.start, last) for f in gravest_first(episode.findings) if f.start is not None]
    return sorted(list(dict.fromkeys([*flagged, 0, last, last // 2]))[:count])


def _stills(footage: Footage, steps: list[int]) -> Iterator[tuple[int, str]]:
    """Footage that is short or cannot be read gives fewer stills. Saying so is left to the checks."""
    try:
        frames = footage.count()
        steps = [step for step in steps if step < frames]
        for step, frame in zip(steps, footage.frames(steps), strict=True):
            yield step, _jpeg(frame)
    except InputError:
        return


def _jpeg(frame: np.ndarray) -> str:
    image = as_image(frame)
    image.thumbnail((STILL_SIZE, STILL_SIZE))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=65)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"

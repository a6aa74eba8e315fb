"""Audits with chosen verdicts, and LeRobot sets whose frames show their own number."""

import hashlib
import json
from types import SimpleNamespace

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from demoweigh import Weights, load
from tests.formats.builders import made, write_lines
from tests.official.scripts.numbered_frames import SIDE, frame, number_of, shown

FPS = 30
LENGTHS = [31, 24, 37, 29, 33, 26]
CODECS = {
    "av1": ("libsvtav1", {"g": "2", "preset": "12", "svtav1-params": "lp=1"}),
    "h264": ("libx264", {"x264-params": "keyint=8:scenecut=0:bframes=3:b-adapt=0"}),
    "h264-open": ("libx264", {"x264-params": "keyint=8:scenecut=0:bframes=3:b-adapt=0:open-gop=1"}),
    "h264-long": ("libx264", {"x264-params": "keyint=250:scenecut=0"}),
    "hevc": ("libx265", {"x265-params": "keyint=8:scenecut=0:log-level=none:pools=none:frame-threads=1"}),
    "hevc-closed": ("libx265", {"x265-params": "keyint=8:open-gop=0:log-level=none:pools=none"}),
}


def audit_of(source, drop=(), trim=None, **options):
    """What `demoweigh.audit` returns, as far as curating goes. Episodes are named by position."""
    dataset = load(source, **options)
    episodes = [
        SimpleNamespace(
            id=id,
            verdict="drop" if n in drop else "keep",
            reason="It shakes.",
            keep_from=(trim or {}).get(n, 0),
            spoiled=False,
        )
        for n, id in enumerate(dataset.ids)
    ]
    weights = Weights.of(dataset, 1 + np.arange(dataset.steps))
    return SimpleNamespace(dataset=dataset, episodes=episodes, weights=weights)


def hashes(path):
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {f.relative_to(path): f.is_file() and hashlib.sha256(f.read_bytes()).digest() for f in files}


def numbers(episode, start=0, stop=None):
    return [number_of(episode, step) for step in range(start, stop or LENGTHS[episode])]


def write_video(path, shown_numbers, codec):
    name, options = CODECS[codec]
    with av.open(str(made(path)), "w") as container:
        stream = container.add_stream(name, rate=FPS, width=SIDE, height=SIDE, options=options)
        for number in shown_numbers:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame(number), format="rgb24")))
        container.mux(stream.encode())


def decoded(path):
    """The number that a video shows at each tick of the frame rate. Edit lists can hide no frame."""
    with av.open(str(path)) as container:
        frames = {round(f.time * FPS): shown(f.to_ndarray(format="rgb24")) for f in container.decode(video=0)}
    assert list(frames) == list(range(len(payloads(path))))
    return list(frames.values())


def payloads(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(video=0) if packet.size]


def filmed_set(root, version, **cameras):
    """`cameras` gives each one's codec. In v3.0 all episodes are one stream, with key frames anywhere."""
    rows = [
        {"episode_index": e, "length": n, "tasks": ["count"], "operator": f"p{e}"}
        for e, n in enumerate(LENGTHS)
    ]
    for episode, length in enumerate(LENGTHS):
        values = [[episode, step + 0.5] for step in range(length)]
        table = pa.table({"observation.state": values, "action": values, "episode_index": [episode] * length})
        pq.write_table(table, made(root / f"data/chunk-000/episode_{episode:06d}.parquet"))
    for key, codec in cameras.items():
        if version == "v3.0":
            every = [number for episode in range(len(LENGTHS)) for number in numbers(episode)]
            write_video(root / f"videos/{key}/file-0.mp4", every, codec)
        for episode, (row, stop) in enumerate(zip(rows, np.cumsum(LENGTHS).tolist(), strict=True)):
            if version == "v3.0":
                span = {"from_timestamp": (stop - row["length"]) / FPS, "to_timestamp": stop / FPS}
                row |= {f"videos/{key}/{name}": value for name, value in (span | {"file_index": 0}).items()}
            else:
                write_video(root / f"videos/{key}/episode_{episode}.mp4", numbers(episode), codec)
    name = "file-{file_index}" if version == "v3.0" else "episode_{episode_index}"
    features = {key: {"dtype": "video", "shape": [SIDE, SIDE, 3], "names": None} for key in cameras}
    info = {"codebase_version": version, "fps": FPS, "features": features}
    write_lines(root / "meta/episodes.jsonl", rows)
    (root / "meta/info.json").write_text(
        json.dumps(info | {"video_path": f"videos/{{video_key}}/{name}.mp4"})
    )
    return root


def save_audit(source, folder, drop=(), trim=None, **options):
    """An audit folder with chosen verdicts."""
    audit = audit_of(source, drop, trim, **options)
    dataset = audit.dataset
    described = {"name": dataset.name, "fingerprint": dataset.fingerprint, "paths": [str(source)]}
    episodes = [
        vars(e) | {"steps": int(n), "score": 1} for e, n in zip(audit.episodes, dataset.lengths, strict=True)
    ]
    record = {
        "format_version": 1,
        "dataset": described | {"read_options": dataset.read_options},
        "episodes": episodes,
    }
    made(folder / "audit.json").write_text(json.dumps(record))
    audit.weights.save(folder / "weights.parquet")
    return folder

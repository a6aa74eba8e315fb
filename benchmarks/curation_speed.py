"""Dropping a tenth of the episodes of a LeRobot v3.0 set: `demoweigh curate` and `lerobot-edit-dataset`.

Each is a whole command in a process of its own. One noisy clip, encoded as lerobot encodes, is repeated to
make the footage, so the files have a realistic size without an hour of encoding.
"""

import argparse
import json
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import demoweigh
from benchmarks import tables
from benchmarks.environments import interpreter, run_offline
from demoweigh.curation.reel import Reel

FPS, HEIGHT, WIDTH, CLIP = 30, 480, 640, 30
EPISODES_A_FILE = 25
FOLDER = tables.WORK / "curation"
# A small parent, because a child's peak memory counts that of the process which started it.
STOPWATCH = """
import json, os, subprocess, sys, time
start = time.perf_counter()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
seconds = {"wall": time.perf_counter() - start, "cpu": used.ru_utime + used.ru_stime}
print(json.dumps(seconds | {"megabytes": used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)}))
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Case:
    name: str
    episodes: int
    steps: int
    cameras: int


CASES = [
    Case("As recorded", 50, 450, 2),
    Case("As recorded, four times the size", 200, 450, 2),
    Case("Episodes that start between key frames", 10, 61, 1),
]


def clip() -> Path:
    if not (path := FOLDER / "clip.mp4").exists():
        rng = np.random.default_rng(0)
        scene = np.kron(rng.uniform(40, 210, (HEIGHT // 16, WIDTH // 16, 3)), np.ones((16, 16, 1)))
        with av.open(str(path), "w") as container:
            options = {"g": "2", "crf": "30", "preset": "12"}
            stream = container.add_stream("libsvtav1", FPS, options, width=WIDTH, height=HEIGHT)
            for step in range(CLIP):
                pixels = np.roll(scene, 3 * step, axis=1) + rng.normal(0, 2, scene.shape)
                container.mux(
                    stream.encode(av.VideoFrame.from_ndarray(pixels.astype(np.uint8), format="rgb24"))
                )
            container.mux(stream.encode())
    return path


def write_draft(case: Case, root: Path) -> None:
    """The least that demoweigh reads as v3.0. Curating it, with nothing dropped, adds the rest."""
    (root / "meta").mkdir(parents=True)
    (root / "data").mkdir()
    rng, keys = np.random.default_rng(0), [f"observation.images.camera{n}" for n in range(case.cameras)]
    walk = rng.normal(size=(case.episodes, case.steps, 6)).cumsum(axis=1).astype(np.float32)
    joints = pa.FixedSizeListArray.from_arrays(walk.ravel(), 6)
    episodes = np.repeat(np.arange(case.episodes), case.steps)
    pq.write_table(
        pa.table({"observation.state": joints, "action": joints, "episode_index": episodes}),
        root / "data/all.parquet",
    )
    whole, rest = divmod(min(case.episodes, EPISODES_A_FILE) * case.steps, CLIP)
    Reel(clip()).copy([range(CLIP)] * whole + [range(rest)] * (rest > 0), root / "film.mp4")
    rows = []
    for episode in range(case.episodes):
        file, place = divmod(episode, EPISODES_A_FILE)
        (root / f"{file}.mp4").unlink(missing_ok=True)
        (root / f"{file}.mp4").hardlink_to(root / "film.mp4")
        start = place * case.steps / FPS
        video = {"file_index": file, "from_timestamp": start, "to_timestamp": start + case.steps / FPS}
        rows.append({f"videos/{key}/{name}": value for key in keys for name, value in video.items()})
    pq.write_table(pa.Table.from_pylist(rows), root / "meta/episodes.parquet")
    codec = {"video.codec": "av1", "video.pix_fmt": "yuv420p", "video.fps": FPS}
    camera = {
        "dtype": "video",
        "shape": [HEIGHT, WIDTH, 3],
        "names": ["height", "width", "channels"],
        "info": codec,
    }
    info = {"codebase_version": "v3.0", "fps": FPS, "video_path": "{file_index}.mp4"}
    (root / "meta/info.json").write_text(json.dumps(info | {"features": dict.fromkeys(keys, camera)}))


def prepared(case: Case) -> Path:
    """A folder with the set, and an audit that keeps every episode whole. It is built once."""
    folder = FOLDER / f"{case.episodes}x{case.steps}x{case.cameras}"
    if not (folder / "audit").exists():
        shutil.rmtree(folder, ignore_errors=True)
        write_draft(case, folder / "draft")
        good = dict.fromkeys(range(case.episodes), "good")
        demoweigh.curate(audit=demoweigh.audit(folder / "draft", labels=good), out=folder / "set")
        shutil.rmtree(folder / "draft")
        demoweigh.audit(folder / "set", labels=good, out=folder / "audit")
    return folder


def timed(command: list, out: Path, runs: int) -> dict[str, float]:
    found = []
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        done = run_offline(sys.executable, "-c", STOPWATCH, *command)
        if done.returncode:
            raise SystemExit(done.stderr[-3000:])
        found.append(json.loads(done.stdout))
    return {key: statistics.median(run[key] for run in found) for key in found[0]}


def measure(case: Case, runs: int) -> dict:
    folder, dropped = prepared(case), list(range(5, case.episodes, 10))
    source, out = folder / "set", folder / "out"
    ours = [sys.executable, "-m", "demoweigh", "curate", source, "--audit", folder / "audit", "--out", out]
    ours += ["--drop", ",".join(map(str, dropped))]
    theirs = [
        interpreter("lerobot").with_name("lerobot-edit-dataset"),
        "--repo_id=lab/set",
        f"--root={source}",
    ]
    theirs += ["--new_repo_id=lab/new", f"--new_root={out}", "--operation.type=delete_episodes"]
    theirs += [f"--operation.episode_indices={dropped}"]
    result = vars(case) | {"gigabytes": sum(file.stat().st_size for file in source.rglob("*.mp4")) / 1e9}
    for name, command in {"demoweigh": ours, "lerobot": theirs}.items():
        result[name] = timed(command, out, runs)
        assert len(demoweigh.load(out)) == case.episodes - len(dropped)
    result["copy"] = timed(["cp", "-R", source, out], out, runs)
    shutil.rmtree(out)
    return result


def table(results: dict) -> str:
    rows = [
        [
            case["name"],
            f"{case['episodes']} × {case['steps']} × {case['cameras']}",
            f"{case['gigabytes']:.2f} GB",
            *(
                f"{case[tool]['wall']:.1f} s, {case[tool]['megabytes']:.0f} MB"
                for tool in ("demoweigh", "lerobot")
            ),
            f"{case['lerobot']['wall'] / case['demoweigh']['wall']:.1f}×",
            f"{case['copy']['wall']:.1f} s",
        ]
        for case in results["cases"]
    ]
    header = ["Set", "Episodes × steps × cameras", "Video", "demoweigh", "lerobot 0.7.1", "Ratio", "`cp`"]
    start_up = f"Of lerobot's time, {results['lerobot_import']['wall']:.1f} s is spent on imports"
    method = f"Medians of {results['runs']} runs on {results['hardware']}."
    return f"{tables.markdown(header, rows)}\n\n{method} {start_up}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one run of the first case; nothing is saved")
    quick = parser.parse_args().quick
    FOLDER.mkdir(parents=True, exist_ok=True)
    runs = 1 if quick else 2
    importing = [interpreter("lerobot"), "-c", "import lerobot.scripts.lerobot_edit_dataset"]
    results = {
        "hardware": tables.hardware(),
        "runs": runs,
        "lerobot_import": timed(importing, FOLDER / "none", runs),
    }
    results["cases"] = [measure(case, runs) for case in (CASES[:1] if quick else CASES)]
    print(json.dumps(results), table(results), sep="\n")
    if not quick:
        tables.save("curation_speed", results)
        tables.publish("curating.md", "speed", table(results))


if __name__ == "__main__":
    main()

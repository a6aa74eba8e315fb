"""What cameras add to an audit: `python -m benchmarks.cameras scenes|video|speed`.

`--quick` runs on the seeds that settings were chosen on, and saves nothing.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from huggingface_hub import constants
from sklearn.metrics import roc_auc_score

import demoweigh
from benchmarks import tables
from benchmarks.filmed_scenes import as_video, images_only, picking, spoiled, with_footage

SCENES = {
    "One block": {},
    "Among discs of other colours": {"clutter": 3},
    "Among discs of its own colour": {"clutter": 3, "alike": True},
    "Among discs, with position targets": {"clutter": 3, "targets": True},
}
EPISODES = 60
CHECKS = ("black_video", "frozen_video", "blurred_video")
SECONDS = (0.5, 1, 3)


def scenes(quick: bool, scratch: Path) -> None:
    results = []
    for number, (scene, options) in enumerate(SCENES.items()):
        for seed in [100 + number] if quick else range(3 * number, 3 * number + 3):
            filmed = picking(seed, EPISODES, **options)
            audits = {
                "State only": (filmed.dataset, {}),
                "`--camera`, block not in view": (filmed.blind, {"camera": "top"}),
                "`--camera`": (filmed.dataset, {"camera": "top"}),
                "`--camera --encoder pixels`": (filmed.dataset, {"camera": "top", "encoder": "pixels"}),
                "Images only": (images_only(filmed.dataset), {}),
                "Block's true place in the state": (filmed.informed, {}),
            }
            for name, (dataset, given) in audits.items():
                given = given | {"encoder": "pixels"} if quick and given else given
                result = _judged(demoweigh.audit(dataset, **given), filmed.sloppy)
                results.append({"scene": scene, "seed": seed, "audit": name, **result})
    rows = []
    for scene, name in dict.fromkeys((r["scene"], r["audit"]) for r in results):
        own = [r for r in results if (r["scene"], r["audit"]) == (scene, name)]
        variance, auroc = (np.mean([r[key] for r in own]) for key in ("variance", "auroc"))
        careful, sloppy = (np.sum([r[key] for r in own], axis=0) for key in ("careful", "sloppy"))
        counts = ("{} of {}".format(*count) for count in (careful, sloppy))
        rows.append([scene if name == "State only" else "", name, f"{variance:.3f}", *counts, f"{auroc:.3f}"])
    header = ["Scene", "Audit", "Disagreement", "Careful flagged", "Sloppy flagged", "AUROC"]
    _finish("camera_scenes", results, tables.markdown(header, rows), quick)


def _judged(audit, sloppy: np.ndarray) -> dict:
    flagged = np.array([episode.verdict in ("review", "drop") for episode in audit.episodes])
    return {
        "variance": float(
            np.nanmean(audit.metrics.steps.other_action_variance[~sloppy[audit.dataset.episode_of_step]])
        ),
        "careful": [int(flagged[~sloppy].sum()), int((~sloppy).sum())],
        "sloppy": [int(flagged[sloppy].sum()), int(sloppy.sum())],
        "auroc": float(roc_auc_score(~sloppy, [episode.score for episode in audit.episodes])),
        "features": audit.sight.features if audit.sight else 0,
        "video_findings": len(_video_findings(audit)),
        "suggests_camera": any(suggestion.kind == "camera" for suggestion in audit.advice.suggestions),
    }


def video(quick: bool, scratch: Path) -> None:
    """Each fault is planted once at each length in each episode of real footage, which is then encoded."""
    real = demoweigh.load(tables.real_data() / "lerobot20-gr00t-picknplace")
    rng, results = np.random.default_rng(100 if quick else 0), []
    films = [list(camera.frames(range(len(e)))) for e in real for camera in e.cameras.values()]
    clean = [as_video(scratch / f"{p}.mp4", frames, (256, 256)) for p, frames in enumerate(films)]
    for p, frames in enumerate(films[:2] if quick else films):
        for seconds in SECONDS:
            length, third, planted = round(seconds * real.fps), len(frames) // 3, {}
            film = frames
            for part, check in enumerate(rng.permutation(CHECKS).tolist()):
                start = part * third + int(rng.integers(2, third - length - 2))
                film, planted[check] = spoiled(film, check, start, start + length), (start, start + length)
            footage = [
                *clean[:p],
                as_video(scratch / f"{p}-{seconds}.mp4", film, (256, 256)),
                *clean[p + 1 :],
            ]
            found = _video_findings(
                demoweigh.audit(with_footage(real, footage), camera="top", encoder="pixels")
            )
            for check, (start, stop) in planted.items():
                own = [f for f in found if f.check == check]
                hits = [f for f in own if f.episode == real.ids[p] and f.start < stop and f.stop > start]
                steps, truth = {s for f in hits for s in range(f.start, f.stop)}, set(range(start, stop))
                overlap = len(steps & truth) / len(steps | truth)
                case = {"check": check, "seconds": seconds, "episode": p, "start": start}
                results.append(case | {"overlap": overlap, "false": len(own) - len(hits)})
    rows = []
    for check in CHECKS:
        own = [r for r in results if r["check"] == check]
        by_length = [[r["overlap"] > 0 for r in own if r["seconds"] == seconds] for seconds in SECONDS]
        overlap = np.mean([r["overlap"] for r in own if r["overlap"]] or [0])
        counts = (f"{sum(hits)} of {len(hits)}" for hits in by_length)
        rows.append([f"`{check}`", *counts, f"{overlap:.0%}", sum(r["false"] for r in own)])
    header = ["Check", *(f"Found, {seconds} s" for seconds in SECONDS), "Overlap", "False alarms"]
    _finish("camera_video", results, tables.markdown(header, rows), quick)


def _video_findings(audit) -> list:
    return [finding for result in audit.checks if result.check in CHECKS for finding in result.findings]


def speed(quick: bool, scratch: Path) -> None:
    dataset = picking(0, 10 if quick else 200, clutter=3).dataset
    footage = [
        as_video(scratch / f"{e.id}.mp4", e.cameras["top"].frames(range(len(e))), (640, 480)) for e in dataset
    ]
    dataset, results = with_footage(dataset, footage), {}
    demoweigh.audit(replace(dataset))  # compiles the neighbour search
    for name, options in (("`--camera`", {}), ("`--camera --encoder pixels`", {"encoder": "pixels"})):
        constants.HF_ASSETS_CACHE, results[name] = str(scratch / f"cache-{len(results)}"), []
        for _ in range(2):
            began = time.perf_counter()
            demoweigh.audit(replace(dataset), camera="top", **options)
            results[name].append(time.perf_counter() - began)
    rows = [[name, *(f"{seconds:.1f}" for seconds in times)] for name, times in results.items()]
    table = tables.markdown(["Audit", "First, s", "Again, s"], rows)
    note = (
        f"{len(dataset)} episodes with {dataset.steps:,} frames of 640 × 480 H.264, on {tables.hardware()}."
    )
    _finish("camera_speed", results, f"{table}\n\n{note}", quick)


def _finish(name: str, results: object, table: str, quick: bool) -> None:
    print(table)
    if not quick:
        tables.save(name, results)
        tables.publish("cameras.md", name, table)


def main() -> None:
    parts = {part.__name__: part for part in (scenes, video, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        constants.HF_ASSETS_CACHE = str(Path(scratch) / "cache")
        parts[arguments.part](arguments.quick, Path(scratch))


if __name__ == "__main__":
    main()

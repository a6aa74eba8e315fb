"""Curated sets, opened by their formats' own loaders. Minari's is among the ordinary tests."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from benchmarks.environments import run_in
from demoweigh import curate
from tests.curation.samples import LENGTHS, audit_of, decoded, filmed_set
from tests.official.scripts.numbered_frames import number_of

pytestmark = pytest.mark.official

SCRIPTS = Path(__file__).with_name("scripts")
LOADERS = {"lerobot-v3.0": "lerobot", "lerobot-v2.1": "lerobot-0.3.3"}
DROP, TRIM = (0, 3), {2: 11, 4: 13, 5: 6}


def kept_steps(result):
    kept = [(n, entry) for n, entry in enumerate(result.manifest.episodes) if entry.new_id is not None]
    return [
        (new, old, entry, step)
        for new, (old, entry) in enumerate(kept)
        for step in range(entry.start, entry.stop)
    ]


def read(script, environment, *arguments):
    return json.loads(run_in(environment, SCRIPTS / script, *arguments).splitlines()[-1])


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A set recorded by each lerobot, one in another format, and some with harder video."""
    folder = tmp_path_factory.mktemp("sources")
    for format, environment in LOADERS.items():
        run_in(environment, SCRIPTS / "record_filmed_set.py", folder / format, *LENGTHS)
    for codec in ("av1", "h264", "hevc-closed"):  # lerobot cannot seek in open groups of pictures
        filmed_set(folder / codec, "v3.0", **{"observation.images.top": codec})
    curate(audit=audit_of(folder / "lerobot-v3.0"), out=folder / "hdf5", format="robomimic")
    return sorted(folder.iterdir())


@pytest.mark.parametrize("format", LOADERS)
def test_lerobot_gives_every_step_its_own_frames(sources, tmp_path, format):
    results = {
        s.name: curate(audit=audit_of(s, DROP, TRIM), out=tmp_path / s.name, format=format) for s in sources
    }
    answers = read("read_curated_lerobot.py", LOADERS[format], *(result.path for result in results.values()))
    for name, result in results.items():
        recorded, steps = name in (*LOADERS, "hdf5"), kept_steps(result)
        for index, (frame, (new, old, entry, step)) in enumerate(
            zip(answers[name]["frames"], steps, strict=True)
        ):
            assert (frame["index"], frame["episode_index"], frame["frame_index"]) == (
                index,
                new,
                step - entry.start,
            )
            assert frame["shown"] == [number_of(old, step)] * (2 if recorded else 1), name
            assert (frame["action"][0], frame["action_is_pad"][1]) == (
                [old, step + 0.5],
                step == entry.stop - 1,
            )
            assert frame["task"] == (f"task {old % 3}" if recorded else "count")
            assert name not in LOADERS or frame["unknown"] == [old, step + 0.5]
        assert answers[name]["mean"] == pytest.approx(
            np.mean([(old, step + 0.5) for _, old, _, step in steps], 0)
        )
        assert not {number // 1000 for path in result.path.rglob("*.mp4") for number in decoded(path)} & set(
            DROP
        )
    starts = [entry.start for entry in results[format].manifest.kept]
    assert starts == ([0, 11, 13, 6] if format == "lerobot-v3.0" else [0, 10, 12, 6])


@pytest.mark.parametrize("format", LOADERS)
def test_lerobot_opens_curated_real_sets(real_data, tmp_path, format):
    sets = [
        *real_data.glob("lerobot*"),
        *(real_data / name for name in ("rlds-bridge", "zarr-pusht", "minari-door-human")),
    ]
    if format == "lerobot-v2.1":  # whose loader checks the clock, as it does in the source
        sets = [source for source in sets if source.name != "lerobot30-cr5-early"]
    results = [
        curate(
            audit=audit_of(s, [1, *range(3, 300)], {0: 3}),
            out=tmp_path / f"real-{s.name}",
            format=format,
            fps=10,
        )
        for s in sets
    ]
    answers = read("read_curated_lerobot.py", LOADERS[format], *(result.path for result in results))
    for result in results:
        answer, steps = answers[result.path.name], result.manifest.dataset.steps
        assert (answer["length"], answer["frames"][-1]["index"]) == (steps, steps - 1)


def test_robomimic_gives_every_step_its_own_frame(tmp_path):
    source = curate(
        audit=audit_of(filmed_set(tmp_path / "filmed", "v2.1", top="h264")), out=tmp_path / "all.hdf5"
    )
    with h5py.File(source.path, "r+") as file:
        file["mask/better"] = np.array(["demo_0", "demo_2", "demo_5"], "S")
    audit = audit_of(source.path, DROP, TRIM)
    copy, masked = (
        curate(audit=audit, out=tmp_path / name, format=name) for name in ("robomimic", "robomimic-mask")
    )
    answers = read(
        "read_curated_robomimic.py",
        "robomimic",
        source.path,
        "",
        copy.path,
        "",
        copy.path,
        "better",
        masked.path,
        "demoweigh",
    )
    cases = [(source, range(6)), (copy, range(6)), (copy, (2, 5)), (masked, range(6))]
    for answer, (result, wanted) in zip(answers, cases, strict=True):
        assert answer == [
            [[old, step + 0.5], number_of(old, step)]
            for _, old, _, step in kept_steps(result)
            if old in wanted
        ]
    assert len(answers[1]) == sum(LENGTHS) - LENGTHS[0] - LENGTHS[3] - sum(TRIM.values())

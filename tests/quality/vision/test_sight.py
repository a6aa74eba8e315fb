"""Audits of a scene whose goal shows only in the picture."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from huggingface_hub import constants
from sklearn.metrics import roc_auc_score

import demoweigh
from benchmarks.filmed_scenes import as_video, images_only, picking, spoiled, with_footage
from demoweigh import InputError
from demoweigh.quality.vision import keypoints
from demoweigh.quality.vision.encoder import Encoder

VIDEO_CHECKS = ("black_video", "frozen_video", "blurred_video")


@pytest.fixture(scope="module")
def scene():
    return picking(200, 30, clutter=2)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def disagreement(audit):
    return audit.metrics.other_episodes.action_variance


def suggests_camera(audit):
    return any(suggestion.kind == "camera" for suggestion in audit.advice.suggestions)


def video_findings(audit):
    return [finding for result in audit.checks if result.check in VIDEO_CHECKS for finding in result.findings]


def test_a_camera_that_shows_the_goal_removes_false_disagreement_and_a_blind_one_changes_nothing(scene):
    plain, informed = demoweigh.audit(scene.dataset), demoweigh.audit(scene.informed)
    seeing, blind = (demoweigh.audit(d, camera="top", encoder="pixels") for d in (scene.dataset, scene.blind))
    assert suggests_camera(plain) and not suggests_camera(seeing) and not suggests_camera(informed)
    assert disagreement(seeing) < disagreement(plain) / 2
    assert roc_auc_score(~scene.sloppy, [episode.score for episode in seeing.episodes]) > 0.9
    assert video_findings(seeing) == []
    assert blind.sight.features == 0
    np.testing.assert_array_equal(blind.weights.values, plain.weights.values)
    assert len(seeing.weights.values_for(scene.dataset)) == scene.dataset.steps


def test_a_set_of_images_alone_is_audited_unasked(scene, tmp_path):
    audit = demoweigh.audit(images_only(scene.dataset), out=tmp_path / "audit")
    assert audit.sight.features > 0
    assert [result.check for result in audit.checks if result.status == "crashed"] == []
    assert roc_auc_score(~scene.sloppy, [episode.score for episode in audit.episodes]) > 0.8


def test_images_alone_are_not_sent_to_a_trainer_that_needs_a_state(scene, tmp_path):
    audit = demoweigh.audit(images_only(scene.dataset.select(scene.dataset.ids[:2])), out=tmp_path / "audit")
    curation = demoweigh.curate(audit=audit, out=tmp_path / "copy", format="minari")
    untrimmed = replace(audit, episodes=tuple(replace(e, keep_from=0) for e in audit.episodes))
    for text in (repr(untrimmed), repr(curation)):
        assert "train bc" not in text
        call = text.splitlines()[-1]
        assert len(eval(call, {"demoweigh": demoweigh, "dataset": audit.dataset})) > 0


def test_a_game_is_told_why_its_pauses_are_not_sought(scene):
    filmed = images_only(scene.dataset.select(scene.dataset.ids[:2]))
    pressed = tuple(replace(episode, actions=(episode.actions > 0).astype(int)) for episode in filmed)
    checks = demoweigh.audit(replace(filmed, episodes=pressed, discrete=True)).checks
    assert "part of the play" in next(result.why for result in checks if result.check == "pause")


def test_a_comparison_says_what_the_camera_gave(scene):
    first, second = (scene.dataset.select([id]) for id in scene.dataset.ids[:2])
    assert demoweigh.compare(first, second).camera_note is None
    note = demoweigh.compare(first, second, camera="top", encoder="pixels").camera_note
    assert note.startswith("No task has enough episodes")


def test_a_missing_extra_names_the_way_round_it(scene, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="--encoder pixels"):
        demoweigh.audit(scene.dataset, camera="top")


def test_faults_in_lossy_video_are_found_at_their_steps(scene, tmp_path):
    few = scene.dataset.select(scene.dataset.ids[:8])
    films = [list(episode.cameras["top"].frames(range(len(episode)))) for episode in few]
    for position, check in enumerate(VIDEO_CHECKS):
        films[position] = spoiled(films[position], check, 10, 30)
    filmed = with_footage(few, [as_video(tmp_path / f"{p}.mp4", film) for p, film in enumerate(films)])
    found = video_findings(demoweigh.audit(filmed, camera="top", encoder="pixels"))
    assert sorted((f.episode, f.check) for f in found) == list(zip(few.ids, VIDEO_CHECKS, strict=False))
    for finding in found:
        assert (finding.start, finding.stop) == pytest.approx((10, 30), abs=2)


@pytest.mark.parametrize("name", ["microsoft/resnet-50", "facebook/dinov2-small"])
def test_a_pretrained_encoder_runs_once_and_a_damaged_cache_is_rebuilt(scene, cache, monkeypatch, name):
    few, calls, encode = scene.dataset.select(scene.dataset.ids[:6]), [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda *given: calls.append(1) or encode(*given))
    monkeypatch.setattr(keypoints, "MOST_ENCODED", 8)

    def weights():
        return demoweigh.audit(few, camera="top", encoder=name).weights.values.tolist()

    first = weights()
    assert (weights(), len(calls)) == (first, len(few))
    for file in cache.rglob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:100])
    assert (weights(), len(calls)) == (first, 2 * len(few))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"camera": "wrist"}, "Give --camera one of top"),
        ({"encoder": "pixels"}, "needs a camera"),
        ({"camera": 3}, "a camera's key"),
        ({"camera": "top", "encoder": "."}, "Could not use the encoder"),
    ],
)
def test_unusable_options_are_refused(scene, options, cause):
    with pytest.raises(InputError, match=cause):
        demoweigh.audit(scene.dataset, **options)


def test_real_footage_raises_no_alarm(real_data):
    audit = demoweigh.audit(real_data / "lerobot20-gr00t-picknplace", camera="ego_view", encoder="pixels")
    assert {result.status for result in audit.checks if result.check in VIDEO_CHECKS} == {"ran"}
    assert video_findings(audit) == []

import json
import shutil
from pathlib import Path

import pytest

from demoweigh.api.batch_auditing import audit_many
from demoweigh.envs.noisy_rollouts import noisy_episodes
from demoweigh.envs.task import Task
from demoweigh.errors import InputError
from demoweigh.formats import minari


def record(path, episodes):
    shutil.rmtree(path, ignore_errors=True)
    minari.write(noisy_episodes(Task.named("PMObstacle-v0"), None, episodes, system_noise=0.01), path)
    return path


def audited(result):
    return json.loads((Path(result.value["folder"]) / "audit.json").read_text())


def test_each_set_gets_its_own_audit_and_only_changes_are_repeated(tmp_path):
    paths = [record(tmp_path / "a/set-v0", 6), tmp_path / "absent", record(tmp_path / "b/set-v0", 8)]
    first, absent, second = audit_many(paths, tmp_path / "out", workers=1, epsilon=0.3)
    assert [audited(result)["dataset"]["episodes"] for result in (first, second)] == [6, 8]
    assert audited(first)["metrics"]["epsilon"] == 0.3
    assert sum(second.value["verdicts"].values()) == 8
    assert "absent" in absent.error

    record(paths[2], 7)
    kept, _, changed = audit_many(paths, tmp_path / "out", workers=0, epsilon=0.3)
    assert kept == first
    assert audited(changed)["dataset"]["episodes"] == 7

    shutil.rmtree(first.value["folder"])
    [again] = audit_many(paths[:1], tmp_path / "out", workers=0, epsilon=0.3)
    assert audited(again)["dataset"]["episodes"] == 6


def test_the_output_may_not_lie_in_an_input(tmp_path):
    with pytest.raises(InputError, match="overlaps"):
        audit_many([tmp_path], tmp_path / "out")

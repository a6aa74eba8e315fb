"""audit.json and episodes.csv."""

import csv
import io
import json
from collections import Counter
from dataclasses import asdict
from typing import Any

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.data.spreadsheet import guarded
from demoweigh.data.stored_audit import FORMAT_VERSION
from demoweigh.quality.assessment import Assessment
from demoweigh.quality.vision.sight import Sight, cameras_of
from demoweigh.report import audit_wording as wording

_COLUMNS = (
    *("verdict", "score", "weight", "steps", "keep_from", "reason", "findings", "task", "success", "label"),
    *("behaviour", "action_variance", "state_similarity", "other_action_variance", "covered"),
)


def audit_json(audit: Assessment) -> str:
    record = {
        "format_version": FORMAT_VERSION,
        "dataset": _dataset(audit.dataset),
        **({"images": _images(audit.sight)} if audit.sight else {}),
        "summary": wording.headline(audit),
        "counts": audit.counts,
        "effective_sample_size": audit.weights.effective_sample_size,
        "metrics": audit.metrics.summary(),
        "findings": [_finding(finding) for finding in audit.findings],
        "checks": [
            {"check": c.check, "status": c.status, "why": c.why, "findings": len(c.findings)}
            for c in audit.checks
        ],
        "basis": audit.basis,
        "to_label": audit.to_label,
        "behaviours": [vars(behaviour) for behaviour in audit.behaviours],
        "advice": asdict(audit.advice),
        "episodes": _episodes(audit),
    }
    return json.dumps(record, indent=1, allow_nan=False, default=lambda number: number.item())


def episodes_csv(audit: Assessment) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["episode", *_COLUMNS])
    for episode, record in zip(audit.episodes, _episodes(audit), strict=True):
        record["findings"] = "; ".join(wording.placed(episode, audit.dataset.fps))
        writer.writerow(_cell(record[column]) for column in ("id", *_COLUMNS))
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.6g}"
    return guarded(value) if isinstance(value, str) else value


def _dataset(dataset: Dataset) -> dict[str, Any]:
    return {
        "name": dataset.name,
        "format": dataset.format,
        "episodes": len(dataset),
        "steps": dataset.steps,
        "fps": dataset.fps,
        "state": vars(dataset.state),
        "action": {**vars(dataset.action), "discrete": dataset.discrete},
        "tasks": Counter(episode.task for episode in dataset if episode.task),
        "cameras": cameras_of(dataset),
        "paths": [str(path.resolve()) for path in dataset.paths],
        "read_options": dict(dataset.read_options),
        "fingerprint": dataset.fingerprint,
    }


def _images(sight: Sight) -> dict[str, Any]:
    return {"cameras": sight.cameras, "encoder": sight.encoder, "features": sight.features}


def _episodes(audit: Assessment) -> list[dict[str, Any]]:
    return [
        {
            **vars(judged),
            **vars(measured),
            "spoiled": judged.spoiled,
            "task": episode.task,
            "success": episode.success,
            "findings": [_finding(finding) for finding in judged.findings],
        }
        for episode, judged, measured in zip(
            audit.dataset, audit.episodes, audit.metrics.episodes, strict=True
        )
    ]


def _finding(finding: Finding) -> dict[str, Any]:
    return {name: value for name, value in vars(finding).items() if name != "episode"}

"""report.html and the summary in a notebook."""

import base64
import hashlib
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from demoweigh.data.spreadsheet import guarded
from demoweigh.quality.assessment import Assessment
from demoweigh.quality.display.state_map import state_map
from demoweigh.report import audit_wording as wording
from demoweigh.report.audit_commands import LABELS_FILE, Request, next_command, repeat_command
from demoweigh.report.audit_footage import stills, video_links
from demoweigh.report.audit_signals import packed_signals

# In the order in which they are joined into the page's one script.
_SCRIPTS = ("elements", "labels", "signals", "footage", "charts", "detail", "list", "overview", "main")


def report_html(audit: Assessment, request: Request, folder: Path) -> str:
    """The page, as it should stand in `folder`."""
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return _render(
        "report.html",
        audit,
        request,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        relabel=repeat_command(audit, request, LABELS_FILE),
        position={id: position for position, id in enumerate(audit.dataset.ids)},
        data=_data(audit, folder),
    )


def notebook_html(audit: Assessment, request: Request) -> str:
    return _render("notebook.html", audit, request)


def _render(template: str, audit: Assessment, request: Request, **values: Any) -> str:
    common = {"dataset": audit.dataset, "folder": request.folder, "command": next_command(audit, request)}
    return _templates().get_template(template).render(audit=audit, wording=wording, **common, **values)


def _asset(name: str) -> str:
    return (files("demoweigh.report") / "page" / name).read_text(encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "default": int}
    return templates


def _data(audit: Assessment, folder: Path) -> dict[str, Any]:
    """What the script draws. Episodes are referred to by their position in the source."""
    position = {id: p for p, id in enumerate(audit.dataset.ids)}
    order = [position[episode.id] for episode in wording.worst_first(audit)]
    labels = [(episode.id, episode.label) for episode in audit.episodes if episode.label is not None]
    return {
        # Marks made in the browser are kept for as long as the data and its given labels stay the same.
        "key": hashlib.sha256(repr((audit.dataset.fingerprint, labels)).encode()).hexdigest()[:16],
        "labelsFile": LABELS_FILE,
        "fps": audit.dataset.fps,
        "order": order,
        **_episodes(audit),
        "signals": packed_signals(audit, order),
        "videos": video_links(audit, folder),
        "stills": stills(audit, order),
        "map": _map(audit),
        "coverage": [[point.episodes, round(point.covered, 4)] for point in audit.advice.coverage],
    }


def _episodes(audit: Assessment) -> dict[str, Any]:
    """Tasks, reasons and remedies repeat, so each stands once in `texts` and is referred to by number."""
    texts: dict[str, int] = {}

    def text(value: str) -> int:
        return texts.setdefault(value, len(texts))

    rows = [
        [
            *(e.id, guarded(e.id), e.steps, round(e.score, 4), e.verdict, round(e.weight, 3), e.keep_from),
            *(e.label, source.success, text(source.task), text(e.reason)),
            [
                [
                    *(wording.spoken(f.check), f.severity, f.start, f.stop),
                    *map(text, (wording.place(f, e.steps, audit.dataset.fps), f.message, f.remedy)),
                ]
                for f in wording.gravest_first(e.findings)
            ],
        ]
        for e, source in zip(audit.episodes, audit.dataset, strict=True)
    ]
    return {"episodes": rows, "texts": list(texts)}


def _map(audit: Assessment) -> dict[str, Any] | None:
    found = state_map(audit.seen)
    if found is None:
        return None
    steps, episode = audit.metrics.steps, audit.dataset.episode_of_step[found.rows]
    variances = {"others": steps.other_action_variance, "all": steps.action_variance}
    return {
        "places": np.rint(1000 * found.places).astype(int).tolist(),
        "episode": episode.tolist(),
        "step": (found.rows - audit.dataset.offsets[episode]).tolist(),
        "axes": [asdict(axis) for axis in found.axes],
        "variance": {
            name: [None if value != value else float(f"{value:.3g}") for value in values[found.rows].tolist()]
            for name, values in variances.items()
        },
    }

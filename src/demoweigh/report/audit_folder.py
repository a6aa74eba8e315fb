"""The folder that an audit writes: where it goes, what it may replace, and what it holds."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from demoweigh.atomic import refuse_overlap, staged_directory
from demoweigh.data import stored_audit, weights
from demoweigh.errors import InputError
from demoweigh.quality.assessment import Assessment
from demoweigh.report.audit_commands import LABELS_FILE, Request
from demoweigh.report.audit_page import report_html
from demoweigh.report.audit_records import audit_json, episodes_csv

_REPLACEABLE = {stored_audit.FILE_NAME, weights.FILE_NAME, "episodes.csv", "report.html"}
_REPLACEABLE |= {LABELS_FILE, ".DS_Store"}


def default_folder(name: str, inputs: Sequence[Path]) -> Path:
    """demoweigh-out/NAME-audit in the current folder, or in the nearest one above that is not input."""
    base = Path()
    while any(base.resolve().is_relative_to(path.resolve()) for path in inputs) and base.resolve().name:
        base /= ".."
    stem = re.sub(r"[^\w.]+", "-", name).strip("-.")[:50] or "data"
    return base / "demoweigh-out" / f"{stem}-audit"


def refuse_unusable(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse a place that cannot be written, overlaps the input, or holds anything but an earlier audit."""
    refuse_overlap(out, [path for path in inputs if path.resolve() != (out / LABELS_FILE).resolve()])
    try:
        obstacle = _obstacle(out)
    except OSError as error:
        obstacle = error.strerror or str(error)
    if obstacle:
        raise InputError(f"The audit cannot go to {out}: {obstacle}. Choose another place with --out.")


def _obstacle(out: Path) -> str:
    parent = next(folder for folder in out.resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        return f"{parent} is not a folder that you can write to"
    if not out.exists() and not out.is_symlink():
        return ""
    if not out.is_dir() or out.is_symlink():
        return "it exists, and is not a folder"
    if out.samefile("."):
        return "it is the current folder"
    entries = [entry for entry in sorted(out.iterdir()) if entry.name not in (LABELS_FILE, ".DS_Store")]
    if foreign := [entry.name for entry in entries if entry.name not in _REPLACEABLE or entry.is_dir()]:
        return f"it holds other files, such as {foreign[0]}"
    try:
        if entries:
            stored_audit.StoredAudit.load(out)
    except InputError:
        return f"it holds {entries[0].name}, and is not an earlier audit that this version can read"
    return ""


def write_folder(audit: Assessment, request: Request, out: Path) -> None:
    """Labels that were saved into an earlier audit's folder stay there."""
    with staged_directory(out, replaceable=_REPLACEABLE) as draft:
        (draft / stored_audit.FILE_NAME).write_text(audit_json(audit) + "\n", encoding="utf-8")
        (draft / "episodes.csv").write_text(episodes_csv(audit), "utf-8", errors="replace", newline="")
        (draft / "report.html").write_text(report_html(audit, request, out), "utf-8", errors="replace")
        audit.weights.save(draft / weights.FILE_NAME)
        if (out / LABELS_FILE).is_file():
            shutil.copy2(out / LABELS_FILE, draft, follow_symlinks=False)

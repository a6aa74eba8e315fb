"""Audit demonstrations: metrics, findings, a verdict for every episode and a weight for every step."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from demoweigh.api.loading import Data, each_of, load
from demoweigh.api.viewing import camera_options, with_videos
from demoweigh.data.dataset import Dataset
from demoweigh.data.labels import labels_of, read_labels
from demoweigh.data.places import Place, expanded
from demoweigh.quality.assessment import Assessment
from demoweigh.quality.audit import assess
from demoweigh.quality.metrics import EPSILON
from demoweigh.report.audit_commands import Request
from demoweigh.report.audit_folder import default_folder, refuse_unusable, write_folder
from demoweigh.report.audit_page import notebook_html
from demoweigh.report.audit_summary import summary_text

Labels = Place | Mapping[Any, float | str]


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Assessment):
    """An assessment that can be shown and saved. `inputs` are the paths that saving must leave alone."""

    request: Request
    inputs: tuple[Path, ...]

    @property
    def folder(self) -> Path | None:
        """Where this audit was saved, if it was."""
        return self.request.folder

    def save(self, out: Place) -> "Audit":
        """Write the audit folder, in place of an earlier one if need be, and return the saved audit."""
        folder = expanded(out)
        refuse_unusable(folder, self.inputs)
        saved = replace(self, request=replace(self.request, folder=folder))
        write_folder(saved, saved.request, folder)
        return saved

    def __repr__(self) -> str:
        return summary_text(self, self.request)

    def _repr_html_(self) -> str:
        return notebook_html(self, self.request)


def audit(
    *data: Data | Sequence[Data],
    out: Place | Literal[True] | None = None,
    epsilon: float = EPSILON,
    labels: Labels | None = None,
    ignore_outcomes: bool = False,
    camera: str | Sequence[str] | None = None,
    encoder: Place | None = None,
    **read_options: Any,
) -> Audit:
    """Audit a `Dataset`, or the paths that `load` takes with its `read_options`.

    Nothing is written unless `out` names a folder, or is True for one under ./demoweigh-out. `epsilon` is
    the radius of the metrics, in standard deviations. `labels` is a CSV file with the columns episode and
    quality, or a mapping from ids to "good", "bad" or a number from 0 to 1. `ignore_outcomes` keeps rewards
    and success flags out of the scores. `camera` names one or more cameras, whose video is checked and
    whose image features join the state. `encoder` is a model on the Hugging Face Hub, a folder, or "pixels".
    """
    given = each_of(data)
    paths = [item for item in given if isinstance(item, str | os.PathLike) and item != ""]
    inputs = [path for path in map(expanded, paths) if os.path.lexists(path)]
    label_files = [expanded(labels)] if isinstance(labels, str | os.PathLike) else []
    if out is not None and out is not True:
        refuse_unusable(expanded(out), inputs + label_files)
    cameras, model = camera_options(camera, encoder)
    dataset = load(*given, **with_videos(read_options, given, cameras))
    inputs += [*dataset.paths, *label_files]
    folder = default_folder(dataset.name, inputs) if out is True else None if out is None else expanded(out)
    if folder:
        refuse_unusable(folder, inputs)
    assessment = assess(dataset, epsilon, _labels(labels, dataset), not ignore_outcomes, cameras, model)
    typed = tuple(os.fspath(path) for path in paths) if len(paths) == len(given) else ()
    request = Request(typed, ignore_outcomes, cameras=cameras, encoder=model)
    result = Audit(**vars(assessment), request=request, inputs=tuple(inputs))
    return result.save(folder) if folder else result


def _labels(labels: Labels | None, dataset: Dataset) -> dict[str, float]:
    if isinstance(labels, str | os.PathLike):
        return read_labels(expanded(labels), dataset)
    return {} if labels is None else labels_of(labels, dataset)

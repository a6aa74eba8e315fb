import json

import pytest

import demoweigh
from demoweigh.data.stored_audit import StoredAudit
from tests.audited_sets import IDLE, reaches, write_table


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    return demoweigh.audit(write_table(folder / "arm.csv"), fps=10, out=folder / "audit")


def test_an_audit_reads_back_and_leads_to_its_data(audit):
    stored = StoredAudit.load(audit.folder)
    assert [(e.id, e.verdict, e.reason, e.keep_from) for e in stored.episodes] == [
        (e.id, e.verdict, e.reason, e.keep_from) for e in audit.episodes
    ]
    assert stored.episodes[IDLE].keep_from > 0
    stored.check(demoweigh.load(stored.paths, **stored.read_options))
    with pytest.raises(demoweigh.InputError, match="audit of other data"):
        stored.check(reaches(broken=False))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda record: record.update(format_version=2), "newer demoweigh"),
        (lambda record: record.pop("dataset"), "it has no 'dataset'"),
        (lambda record: record["episodes"][3].update(verdict="Drop"), "verdict of episode 3 is 'Drop'"),
        (lambda record: record["episodes"][3].update(keep_from=-1), "keep_from of episode 3"),
        (lambda record: record["episodes"].pop(0), "removed, renamed or moved"),
    ],
)
def test_an_edited_audit_is_refused_with_the_cause(audit, tmp_path, edit, message):
    record = json.loads((audit.folder / "audit.json").read_text())
    edit(record)
    (tmp_path / "audit.json").write_text(json.dumps(record))
    with pytest.raises(demoweigh.InputError, match=message):
        StoredAudit.load(tmp_path).check(audit.dataset)


@pytest.mark.parametrize("content", [None, b"", b"[]", b'{"format_version": 1, "data', b"\xff\xfe"])
def test_a_missing_or_damaged_file_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "audit.json").write_bytes(content)
    with pytest.raises(demoweigh.InputError, match="not a usable audit"):
        StoredAudit.load(tmp_path)

import csv
import io
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from rich.cells import cell_len
from rich.console import Console

import demoweigh
from demoweigh.data.finding import Finding
from demoweigh.quality.checks import CheckResult
from demoweigh.report.audit_commands import Request, next_command
from demoweigh.report.audit_records import episodes_csv
from demoweigh.report.audit_summary import print_summary
from demoweigh.report.audit_wording import headline
from tests.audited_sets import BROKEN, reaches, with_episodes


@pytest.fixture(scope="module")
def audit():
    return demoweigh.audit(reaches())


def judged(audit, **counts):
    verdicts = [verdict for verdict, count in counts.items() for _ in range(count)]
    episodes = tuple(replace(audit.episodes[BROKEN], verdict=verdict) for verdict in verdicts)
    return replace(audit, episodes=episodes, findings=(), to_label=())


@pytest.mark.parametrize(
    ("counts", "sentence"),
    [
        ({"keep": 1}, "Nothing stands out in 1 episode."),
        ({"keep": 5, "trim": 2}, "Trim 2 of 7 episodes; keep the rest."),
        ({"trim": 1200, "drop": 3, "review": 1}, "Drop 3, review 1 and trim 1,200 of 1,204 episodes."),
    ],
)
def test_the_headline_gives_the_verdict(audit, counts, sentence):
    assert headline(judged(audit, **counts)) == sentence


def test_a_fault_of_the_whole_set_is_never_called_nothing(audit):
    faulty = replace(judged(audit, keep=3), findings=(Finding("lag", "Late.", "Fix it.", "fault"),))
    assert headline(faulty).endswith("but the set as a whole has 1 fault.")


def test_any_amount_of_trouble_fits_one_screen_and_says_what_is_left_out(audit):
    long = "長い 文章 and more words " * 60
    worst = replace(
        judged(audit, drop=5000),
        dataset=replace(audit.dataset, name=long),
        findings=tuple(Finding("lag", long, long) for _ in range(70)),
        checks=tuple(
            CheckResult("lag", status, f"{n} {long}") for n in range(9) for status in ("skipped", "crashed")
        ),
        basis=(long,) * 4,
        advice=replace(audit.advice, outlook=long),
    )
    lines = repr(worst).splitlines()
    assert len(lines) <= 40
    assert max(map(cell_len, lines)) <= 100
    assert any("and 69 more" in line for line in lines)


def test_episodes_with_one_reason_do_not_crowd_out_another(audit):
    failed = [
        replace(audit.episodes[0], id=f"e{n}", verdict="drop", reason=f"It failed by {n / 4}.")
        for n in range(300)
    ]
    summary = repr(replace(audit, episodes=(*failed, audit.episodes[BROKEN])))
    assert summary.count("It failed") == 1
    assert "likewise e1, e2, e3, e4, e5, e6, e7, e8, e9, e10 and 289 more" in summary
    assert "non finite 3.0-3.4 s" in summary


def test_the_next_command_suits_the_verdicts(audit):
    request = Request(("set",), folder=Path("set-audit"))
    clean = replace(audit, episodes=audit.episodes[:2])
    assert next_command(clean, request).text == "demoweigh train bc set --weights set-audit --out set-run"
    assert next_command(audit, request).text == "demoweigh curate set --audit set-audit --out set-curated"
    assert next_command(judged(audit, drop=3), request).text == "demoweigh audit set --out set-audit"


def test_text_from_the_data_is_neither_markup_nor_an_escape_nor_a_formula():
    name = "=[red]é\x1b[2J\n<i>"
    dataset = with_episodes(reaches(), lambda p: {"id": name if p == BROKEN else str(p), "task": "@SUM(1)"})
    audit = demoweigh.audit(dataset)
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    print_summary(audit, audit.request, Console(file=terminal, force_terminal=True, width=100))
    assert rb"=[red]?\x1b[2J <i>" in terminal.buffer.getvalue()
    assert "<i>" not in audit._repr_html_()
    assert "&lt;i&gt;" in audit._repr_html_()
    row = list(csv.DictReader(io.StringIO(episodes_csv(audit))))[BROKEN]
    assert (row["episode"], row["task"]) == (f"'{name}", "'@SUM(1)")


@pytest.mark.parametrize("name", ["a b", "it's $HOME `id`; *", "line\nbreak\x1b'\\é"])
def test_the_shell_reads_a_path_back_as_it_was(audit, name):
    command = next_command(audit, Request((name,), folder=Path("out"))).text
    assert command.isprintable()
    words = subprocess.run(
        ["bash", "-c", f"printf '%s\\0' {command}"], capture_output=True, check=True
    ).stdout
    assert name in words.decode().split("\0")

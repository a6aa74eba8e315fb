"""An audit on one screen, however large the set."""

import io
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from demoweigh.formats.files import listed
from demoweigh.quality.assessment import Assessment
from demoweigh.report import audit_wording as wording
from demoweigh.report.audit_commands import Request, next_command
from demoweigh.report.terminal import printable

WIDTH, HEIGHT = 100, 40
MARGIN = 10  # columns, for the name of a section
_STYLES = {"keep": "green", "trim": "cyan", "review": "yellow", "drop": "red"}
_STYLES |= {"note": "dim", "warning": "yellow", "fault": "red"}


@dataclass(frozen=True)
class Section:
    """Of its `items`, the first `least` always show; a paragraph takes at most `lines` lines.

    Spare lines are shared out by `appetite`. `counts` says how many things each item stands for, if not one.
    """

    name: str
    items: list[Text]
    least: int = 1
    lines: int = 2
    gap: bool = False
    appetite: int = 1
    counts: list[int] | None = None


def print_summary(audit: Assessment, request: Request, console: Console | None = None) -> None:
    console = console or Console()
    width = max(60, min(console.width, 130)) if console.is_terminal else WIDTH
    command = next_command(audit, request)
    closing = [Text(), _plain(f"{command.purpose}:", "dim"), _plain(command.text, "bold")]
    if request.folder:
        closing.insert(1, _plain(f"Open {request.folder / 'report.html'} for every episode and finding."))
    room = HEIGHT - sum(1 + (line.cell_len - 1) // width if line else 1 for line in closing)
    for line in [*_fitted(_sections(audit), console, width, room), *closing]:
        text = line.plain.encode(console.encoding, "replace").decode(console.encoding)
        console.print(Text(text, line.style, spans=line.spans), soft_wrap=True)


def summary_text(audit: Assessment, request: Request) -> str:
    file = io.StringIO()
    print_summary(audit, request, Console(file=file, force_terminal=False, force_jupyter=False))
    return file.getvalue().rstrip()


def _sections(audit: Assessment) -> list[Section]:
    dataset = audit.dataset
    counts = Text("   ").join(
        _plain(f"{verdict} {count:,}", _STYLES[verdict] if count else "dim")
        for verdict, count in audit.counts.items()
    )
    counts.append(f"   effective sample size {wording.effective_size(audit)}")
    findings = [
        _plain(f"{f.severity}: ", _STYLES[f.severity]) + _plain(f"{f.message} {f.remedy}")
        for f in wording.gravest_first(audit.findings)
    ]
    found = ", ".join(f"{wording.spoken(check)} in {count:,}" for check, count in wording.tally(audit))
    crashed = [_plain(f"{wording.spoken(result.check)}: {result.why}", "red") for result in audit.crashed]
    # The last sentence of the basis is the one that asks for labels.
    basis = audit.basis[::-1] if audit.to_label else audit.basis
    return [
        Section(
            "Data", [_plain(dataset.name[:60], "bold") + _plain(f": {', '.join(wording.contents(dataset))}")]
        ),
        Section("State", [_plain(wording.state(audit))]),
        Section("Action", [_plain(wording.keys(dataset.action, dataset.discrete))], lines=1),
        Section("Horizon", [_plain(wording.horizon(audit))]),
        Section("Metrics", _metrics(audit), least=4),
        Section("Verdict", [_plain(wording.headline(audit), "bold"), counts], least=2, gap=True),
        Section("Crashed", crashed, lines=1),
        Section("Found", [_plain(found)] if found else []),
        _worst(audit),
        Section("The set", findings, lines=3, gap=True),
        Section("Not run", [_plain(sentence) for sentence in wording.skipped_checks(audit)]),
        Section("Scores", [_plain(sentence) for sentence in basis], lines=3),
        Section("Collect", _advice(audit), lines=3),
    ]


def _metrics(audit: Assessment) -> list[Text]:
    rows = [
        _plain(f"{name:<28} action variance {variance:<17} state similarity {similarity}")
        for name, variance, similarity in wording.metric_rows(audit)
    ]
    notes = " ".join(wording.metric_notes(audit))
    return [*rows, _plain(notes, "dim")] if notes else rows


def _worst(audit: Assessment) -> Section:
    """Episodes with the same verdict for the same reason share an item, so that they crowd out no others."""
    groups = wording.flagged_alike(audit)
    width = min(24, max((len(episode.id) for _, episode, _ in groups[:HEIGHT]), default=0))
    items = [
        Text.assemble(
            _plain(f"{_tail(episode.id, width):<{width}}  ", "bold"),
            (f"{episode.verdict:<6}", _STYLES[episode.verdict]),
            _plain(f" {episode.score:.2f}  {why}"),
            f"\n{'':<{width}}  {printable(_likewise(others))}" if others else "",
        )
        for why, episode, others in groups[:HEIGHT]
    ]
    return Section("Worst", items, least=2, lines=1, appetite=3, counts=[1 + len(g[2]) for g in groups])


def _likewise(others: list[str]) -> str:
    return wording.likewise(others, max(1, 50 // (len(others[0]) + 3)))


def _tail(id: str, width: int) -> str:
    return id if len(id) <= width else f"…{id[1 - width :]}"


def _advice(audit: Assessment) -> list[Text]:
    sentences = [
        suggestion.message + (f" See {listed(suggestion.episodes, 3)}." if suggestion.episodes else "")
        for suggestion in audit.advice.suggestions
    ]
    return [_plain(sentence) for sentence in (*sentences, audit.advice.outlook) if sentence]


def _plain(text: str, style: str = "") -> Text:
    """Text from the data can hold neither markup nor terminal escapes."""
    return Text.assemble((printable(text), style))


def _fitted(sections: list[Section], console: Console, width: int, room: int) -> list[Text]:
    """Each section's least, and then an item at a time for the hungriest while there is room."""
    sections = [section for section in sections if section.items]
    wrapped = [
        [
            [line for part in item.split() for line in _wrapped(part, s.lines, console, width)]
            for item in s.items[:HEIGHT]
        ]
        for s in sections
    ]

    def lines(shown: list[int]) -> list[Text]:
        return [line for parts in zip(sections, wrapped, shown, strict=True) for line in _lines(*parts)]

    shown = [min(section.least, len(section.items)) for section in sections]
    hungry = set(range(len(sections)))
    while hungry:
        index = min(hungry, key=lambda i: sum(map(len, wrapped[i][: shown[i]])) / sections[i].appetite)
        more = [count + (position == index) for position, count in enumerate(shown)]
        if more[index] <= len(wrapped[index]) and len(lines(more)) <= room:
            shown = more
        else:
            hungry.remove(index)
    return lines(shown)


def _wrapped(item: Text, most: int, console: Console, width: int) -> list[Text]:
    lines = list(item[: 2 * most * width].wrap(console, width - MARGIN - 1))
    for line in lines:
        line.rstrip()
    return lines if len(lines) <= most else [*lines[: most - 1], lines[most - 1] + "…"]


def _lines(section: Section, items: list[list[Text]], shown: int) -> list[Text]:
    body = [line for item in items[:shown] for line in item]
    if hidden := sum((section.counts or [1] * len(section.items))[shown:]):
        body.append(_plain(f"and {hidden:,} more in the report", "dim"))
    names = [section.name, *[""] * (len(body) - 1)]
    lines = [Text.assemble((name.ljust(MARGIN), "dim"), line) for name, line in zip(names, body, strict=True)]
    return [Text(), *lines] if section.gap else lines

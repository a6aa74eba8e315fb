"""The tables of docs/training-results.md. A figure from too few seeds says so, and decides no target."""

import numpy as np

from benchmarks import demonstrators, tables
from demoweigh.numerics.intervals import mean_interval

PAGE = "training-results.md"
NOT_RUN = "not yet run"
METHODS = {"bc": "BC", "gail": "GAIL", "wgail": "WGAIL", "2iwil": "2IWIL", "constant": "Constant reward"}


class Results:
    def __init__(self, result_of, seeds):
        self.result_of, self.seeds = result_of, seeds

    def by_seed(self, place, method, key="returns", **options):
        found = {seed: self.result_of(*place, method, seed, **options) for seed in self.seeds}
        return {s: r if r == "failed" else float(np.mean(r[key])) for s, r in found.items() if r}

    def text(self, place, method, key="returns", form=",.0f", **options):
        values = list(self.by_seed(place, method, key, **options).values())
        if not values or "failed" in values:
            return f"{values.count('failed')} failed" if values else NOT_RUN
        interval = mean_interval(values)
        if len(values) < len(self.seeds):
            return f"{interval.value:{form}} ({len(values)} of {len(self.seeds)} seeds)"
        return f"{interval.value:{form}} ± {interval.high - interval.value:{form}}"

    def ratio(self, place):
        """WGAIL's mean return over GAIL's, on the seeds that both have finished, and how many those are."""
        ours, plain = (self.by_seed(place, method) for method in ("wgail", "gail"))
        pairs = [
            (ours[s], plain[s]) for s in ours.keys() & plain.keys() if "failed" not in (ours[s], plain[s])
        ]
        return (np.divide(*np.mean(pairs, axis=0)), len(pairs)) if pairs else (None, 0)

    def mean(self, place):
        values = [value for value in self.by_seed(place, "wgail").values() if value != "failed"]
        return (np.mean(values), len(values)) if values else (None, 0)


def label(place, authors=()):
    return f"{place[0]}, stage {place[1][-1]}" + " (authors')" * (place in authors)


def checkpoints_table():
    rows = []
    for name, (zero, _, lesser) in demonstrators.TABLE_2.items():
        cells = [NOT_RUN] * 3
        if measured := demonstrators.measured(name):
            cells = [
                f"{np.mean(row['sampled']):,.0f} ({share:.2f}); likeliest {np.mean(row['likeliest']):,.0f}"
                for row, share in zip(measured, demonstrators.normalised_returns(name), strict=True)
            ]
        rows.append([f"{name}-v4", f"{zero:,.0f}", *cells, f"{lesser[0]}, {lesser[1]}, 1"])
    return tables.markdown(
        ["Task", "Zero", "Checkpoint 1", "Checkpoint 2", "Checkpoint 3", "The paper's"], rows
    )


def returns_table(results, places, methods):
    rows = [[label(place), *(results.text(place, method) for method in methods)] for place in places]
    return tables.markdown(["Mix", *(METHODS[method] for method in methods)], rows)


def weights_table(results, own, authors):
    rows = [
        [label(place, authors)]
        + [
            results.text(place, method, key, ".2f") if method == "wgail" or place in own else "–"
            for method in ("wgail", "2iwil")
            for key in ("auc", "better_share")
        ]
        for place in own + authors
    ]
    return tables.markdown(["Mix", "WGAIL AUC", "WGAIL share", "2IWIL AUC", "2IWIL share"], rows)


def overturned_table(results):
    """Ant stage 1, seed by seed."""
    columns = {
        "Steps on its back": ("wgail", "overturned_steps", False, ".0%"),
        "Their share of WGAIL's weight": ("wgail", "overturned_weight", False, ".0%"),
        "With cut logits": ("wgail", "overturned_weight", True, ".0%"),
        "GAIL's return": ("gail", "returns", False, ",.0f"),
        "WGAIL's": ("wgail", "returns", False, ",.0f"),
        "WGAIL's with cut logits": ("wgail", "returns", True, ",.0f"),
    }

    def text(seed, method, key, cut_logits, form):
        value = results.by_seed(("Ant", "stage 1"), method, key, cut_logits=cut_logits).get(seed, NOT_RUN)
        return value if isinstance(value, str) else format(value, form)

    rows = [[seed, *(text(seed, *column) for column in columns.values())] for seed in results.seeds]
    return tables.markdown(["Seed", *columns], rows)


def cut_table(results, places, authors):
    rows = [
        [label(place, authors), results.text(place, "gail")]
        + [results.text(place, "wgail", cut_logits=cut) for cut in (False, True)]
        for place in places
    ]
    return tables.markdown(["Mix", "GAIL", "WGAIL", "WGAIL with cut logits"], rows)


def targets_table(results, stage_2, everywhere, authors):
    def row(target, found, describe, met):
        known = {place: value for place, (value, seeds) in found.items() if seeds}
        done, wanted = sum(seeds for _, seeds in found.values()), len(found) * len(results.seeds)
        verdict = f"open: {done} of {wanted} seeds" if done < wanted else "met" if met(known) else "missed"
        return [target, describe(known) if known else NOT_RUN, verdict]

    def share(place):
        value, seeds = results.mean(place)
        return seeds and value / np.mean(demonstrators.measured(place[0])[2]["sampled"]), seeds

    def lowest(known):
        place = min(known, key=known.get)
        return f"lowest {known[place]:.0%}: {label(place, authors)}"

    ratios, cheetah = {place: results.ratio(place) for place in everywhere}, ("HalfCheetah", "authors 2")
    rows = [
        row(
            "On stage 2, at least 85% of the better demonstrator on three tasks",
            {place: share(place) for place in stage_2},
            lambda known: ", ".join(f"{place[0]} {value:.0%}" for place, value in known.items()),
            lambda known: sum(value >= 0.85 for value in known.values()) >= 3,
        ),
        row(
            "At least 3,200 on the authors' HalfCheetah stage 2",
            {cheetah: results.mean(cheetah)},
            lambda known: f"{known[cheetah]:,.0f}",
            lambda known: known[cheetah] >= 3200,
        ),
        row(
            "Better than GAIL on average",
            ratios,
            lambda known: (
                f"{np.mean(list(known.values())):.0%} of GAIL, over {len(known)} of {len(ratios)} mixes"
            ),
            lambda known: np.mean(list(known.values())) > 1,
        ),
        row("On no mix below 90% of GAIL", ratios, lowest, lambda known: min(known.values()) >= 0.9),
    ]
    return tables.markdown(["Aim for the default WGAIL", "Measured", "Verdict"], rows)


def paper_preset(result):
    if not result or result == "failed":
        return f"This has {'failed' if result else 'not yet been run'}."
    curve = ", ".join(f"{value:,}" for value in result["curve"])
    last = np.mean(result["returns"])
    return f"Training returns by tenth of the run: {curve}. The last policy scores {last:,.0f}."


def publish(result_of, seeds, stage_1, stage_2, authors, betas, cut):
    results, own = Results(result_of, seeds), stage_1 + stage_2
    sweep = [["Return", *(results.text(("Ant", "stage 2"), "wgail", beta=beta) for beta in betas)]]
    sections = {
        "targets": targets_table(results, stage_2, own + authors, authors),
        "checkpoints": checkpoints_table(),
        "own-mixes": returns_table(results, own, list(METHODS)),
        "authors-files": returns_table(results, sorted(authors), ["bc", "gail", "wgail"]),
        "separation": weights_table(results, own, sorted(authors)),
        "overturned": overturned_table(results),
        "cut-logits": cut_table(results, cut, authors),
        "beta": tables.markdown(["β", *(f"{beta:g}" for beta in betas)], sweep),
        "paper-preset": paper_preset(result_of("HalfCheetah", "stage 2", "wgail", 0, "paper")),
    }
    for name, text in sections.items():
        tables.publish(PAGE, name, text)

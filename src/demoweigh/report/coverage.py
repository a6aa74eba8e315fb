"""The coverage theory for one setting, as text and as JSON."""

import json
from dataclasses import asdict

from demoweigh.theory.summary import Chance, Coverage

FORMAT_VERSION = 1


def coverage_json(result: Coverage) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **asdict(result)})


def coverage_text(result: Coverage) -> str:
    setting = result.setting
    columns = f"{f'with N = {setting.samples:,.9g}':>20}{f'N for {100 * setting.target:.9g}%':>20}"
    lines = [
        f"The chance that a next state is within ε of a demonstrated one "
        f"(d = {setting.dimensions}, ε/σ = {setting.epsilon / setting.system_noise:.4g})",
        " " * 38 + columns,
        _line("exact", result.exact),
        _line("Theorem 4.3, corrected bound", result.corrected),
        _line("Theorem 4.3, bound as printed", result.printed),
    ]
    if result.paired and result.single_step:
        lines += [
            "",
            f"The chance that the learner, with noise {setting.policy_noise:g}, lands within their spread",
            " " * 38 + columns,
            _line("Theorem A.1, in any of N pairs", result.paired),
            _line("one step against N demonstrated", result.single_step),
        ]
    if result.shift_bound is not None:
        lines += [
            "",
            f"Lemma 4.2: the action divergence is at most {result.divergence_bound:.4g} nats a step.",
            f"Theorem 4.1: over {setting.horizon} steps, "
            f"the distribution shift is at most {result.shift_bound:.4g} nats.",
        ]
    return "\n".join(lines)


def _line(name: str, chance: Chance) -> str:
    needed = chance.samples_needed
    count = "over 1e300" if needed is None else f"{needed:,.0f}" if needed < 1e12 else f"{needed:.3g}"
    return f"  {name:<36}{chance.probability:>20.4g}{count:>20}"

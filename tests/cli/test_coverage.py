import json

import pytest


def test_every_result_as_json(cli):
    noise = "--samples 10 --epsilon 0.5 --system-noise 0.5 --policy-noise 4 --gain 0.25"
    shift = "--horizon 9 --divergence 0.1 --outside 0.5 --outside-divergence 0.3"
    result = json.loads(cli("coverage", *noise.split(), *shift.split(), "--json").out)
    assert result["exact"] == {"probability": pytest.approx(0.4736, abs=1e-4), "samples_needed": 154}
    assert result["paired"]["probability"] == pytest.approx(0.537, abs=0.001)
    assert result["single_step"]["probability"] == pytest.approx(0.237, abs=0.001)
    assert (result["divergence_bound"], result["shift_bound"]) == pytest.approx((0.2, 1.0))


def test_text_and_figure(cli, tmp_path):
    outcome = cli("coverage", "--dimensions", 2000, "--samples", "1e40", "--figure", tmp_path / "four.svg")
    assert outcome.out.splitlines()[2].split() == ["exact", "0", "over", "1e300"]
    assert (tmp_path / "four.svg").read_text().count("stroke-dasharray") == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--system-noise 0", "system_noise must lie between"),
        ("--epsilon nan", "epsilon must lie between"),
        ("--target 95", "target must lie between"),
        ("--samples 2.5", "samples must be a whole number"),
        ("--horizon 10", "horizon is of use only with divergence"),
        ("--figure four.txt", "must end in"),
    ],
)
def test_refusals(cli, arguments, message):
    outcome = cli("coverage", *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err

import json

import pytest

import demoweigh


def test_an_unsettled_comparison_says_how_many_more_trials_to_run(cli):
    result = cli("trials", "12/30", "19/30")
    more = demoweigh.compare_trials((12, 30), (19, 30)).more_trials
    assert result.status == 0
    for text in ("24.6% to 57.7%", "-2.2 to +46.0 points", "Not settled", f"Run {more} more trials of each"):
        assert text in result.out


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict"),
    [
        ("3/10", "9/10", "Settled: the candidate is better."),
        ("9 of 10", " 3 / 10 ", "Settled: the baseline is better."),
        ("5/10", "10/20", "would narrow the difference to ±10 points"),
        ("5000/10000", "5001/10000", "would probably not settle it"),
    ],
)
def test_verdicts(cli, baseline, candidate, verdict):
    assert verdict in cli("trials", baseline, candidate).out


def test_json_holds_the_same_figures(cli):
    record = json.loads(cli("trials", "48/80", "56/70", "--json").out)
    assert (record["better"], record["more_trials"], record["baseline"]["rate"]["value"]) == (
        "candidate",
        0,
        0.6,
    )
    assert record["difference"]["low"] == pytest.approx(0.0528, abs=1e-4)


@pytest.mark.parametrize(
    "typed", ["40%", "0.4", "30/12", "0/0", "12/", "1.5/3", "12,30", "", "9" * 5000 + "/1"]
)
def test_a_record_that_is_not_two_counts_is_refused(cli, typed):
    result = cli("trials", typed, "19/30")
    assert result.status == 2
    assert "12/30" in result.err

"""CSV files as spreadsheets and scripts save them."""

import numpy as np
import pytest

from demoweigh import InputError, load

CLEAN = "episode,x,y,action\na,1234.5,-0.25,1.125\na,2,0.75,3\nb,1e-05,4,-2.5\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "steps.csv").write_bytes(text.encode(encoding))
        return load(tmp_path / "steps.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", '"1,234.5"').replace("-0.25", "\N{MINUS SIGN}0.25"),
        CLEAN.replace("episode,x,y,action", "Episode,X,Y,ACTION"),
        "Action, state and more\n\n,,,\n" + CLEAN.replace("\nb", "\n\n,,,\n  \nb") + "\n,,,\n",
        CLEAN.replace("\nb", "\nepisode,x,y,action\nb"),
        ",episode,x,y,action,note\n0,a,1234.5,-0.25,1.125,ok\n1,a,2,0.75,3,\n2,b,1e-05,4,-2.5,\n",
        'episode,obs,action\na,"[1234.5, -0.25]",1.125\na,[2. 0.75],3\nb,"[1e-05, 4]",-2.5\n',
        "episode,step,s1,s0,a0\na,1,0.75,2,3\nb,0,4,1e-05,-2.5\na,0,-0.25,1234.5,1.125\n",
    ],
)
def test_spellings_of_one_table(read, text):
    dataset = read(text)
    assert (dataset.ids, dataset.lengths.tolist()) == (("a", "b"), [2, 1])
    assert dataset.states.tolist() == [[1234.5, -0.25], [2, 0.75], [1e-05, 4]]
    assert dataset.actions.tolist() == [[1.125], [3], [-2.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title\n\n" + CLEAN.replace("0.75", "#DIV/0!"), "line 5: '#DIV/0!' under y is not a number"),
        (
            'episode,x,action\n0,"1,234",1\n',
            "line 2: '1,234' under x may have a decimal or a thousands comma",
        ),
        ("episode;x;action\n0;0,5;1\n0;0.5;1\n", "line 3: .* decimal point among decimal commas"),
        (CLEAN[:-8], "line 4: the header has 4 cells and this row has 2"),
        (CLEAN + "Total,1,2,3\n", "line 5: episode is 'Total'"),
        (CLEAN + "Checked on Monday,,,\n", "line 5: only one cell"),
        (CLEAN.replace("\na,2", "\n,2"), "line 3: episode is ''"),
        (CLEAN.replace("action", "torque"), "no action key.*torque.*--action"),
        (CLEAN.replace("x,y", "x,x"), "two columns called x"),
        ("episode,x,action\n", "no steps"),
        ("episode,step,x,action\n0,0,1,1\n0,1,1,1\n0,0,1,1\n", "episode 0 has step 0 twice"),
    ],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(InputError, match=f"steps.csv.*{cause}"):
        read(text)


def test_another_encoding_is_refused(read):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(CLEAN, "utf-16")


def test_a_point_groups_thousands_where_the_comma_is_decimal(read):
    assert read("episode;x;action\n0;1.234;0,5\n0;12;1,250\n").states.tolist() == [[1234], [12]]


def test_blank_cells_are_nan_and_bookkeeping_stays_out_of_the_state(read):
    dataset = read(
        "run,time,task,x,next_x,push,reward,success\n"
        "'=1,2024-01-01T10:00:00.0,lift,,9,0.5,0,FALSE\n'=1,2024-01-01T10:00:00.5,lift,2,9,0.5,1,TRUE\n",
        episode_column="Run",
        action="push",
    )
    [episode] = dataset
    assert (episode.id, episode.task, episode.success, dataset.state.keys) == ("=1", "lift", True, ("x",))
    np.testing.assert_array_equal([episode.states[:, 0], episode.timestamps], [[np.nan, 2], [0, 0.5]])


def test_a_part_of_the_action_that_is_text_is_reported(read):
    [finding] = read("episode,x,action_x,action_grip\n0,1,0.5,open\n").findings
    assert (finding.check, "action_grip" in finding.message) == ("unread_column", True)

import pytest

from demoweigh.errors import InputError
from demoweigh.studies.published import published_row
from demoweigh.studies.study import Plan, Recipe
from demoweigh.studies.study_file import read_study

BASE = 'task = "PMObstacle-v0"\nepisodes = [10]\n'
NOISE = "system_noise = [0.01]\n"


@pytest.fixture
def read(tmp_path):
    def run(text, **changes):
        (tmp_path / "mine.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_study(tmp_path / "mine.toml", **changes)

    return run


@pytest.mark.parametrize(
    ("name", "trainings", "tables"), [("pmobstacle", 72, [2, 3, 4] * 2), ("Square", 48, [6, 8, 5, 7])]
)
def test_the_presets_are_the_papers_grids(name, trainings, tables):
    study = read_study(name)
    assert sum("learner" in cell for cell in Plan(study).cells()) == trainings
    for (_, recipes), table in zip(study.sweeps(), tables, strict=True):
        for row in (published_row(study, recipe) for recipe in recipes):
            assert (row.table, tuple(row.success)) == (table, study.test_noise)


def test_the_papers_figures_belong_to_its_own_setting_only():
    row = published_row(read_study("pmobstacle"), Recipe(10, 0.0, 0.01))
    assert (row.success[0.01], row.error[0.01]) == (78.0, 8.6)
    assert published_row(read_study("pmobstacle", task_options={"starts": "anywhere"}), None) is None


def test_the_papers_learner():
    study = read_study("pmobstacle", learner="paper")
    small, large = study.learner_for(10), study.learner_for(1000)
    assert (small.hidden, small.updates, small.batch_size, large.batch_size) == (
        (200, 200),
        200_000,
        500,
        2560,
    )
    assert read_study("square", learner="paper").learner_for(50).hidden == (400, 400)


def test_spellings_of_one_study_give_the_same_cells(read):
    clean = read(BASE + "system_noise = [0.0, 1.0]\nseeds = [0, 1]\n")
    typed = '\ufefftask = "PMObstacle-v0"\r\nepisodes = 1e1\r\nsystem_noise = [1, -0.0,]\r\nseeds = 2'
    assert repr(Plan(read(typed)).cells()) == repr(Plan(clean).cells())
    assert clean.test_noise == (0, 1)


def test_changes_replace_keys_and_merge_into_training(read):
    study = read(
        BASE + NOISE + "[training]\nhidden = [8, 8]\nupdates = 5", episodes=3, training={"updates": 7}
    )
    assert (study.episodes, study.learner_for(3).hidden, study.learner_for(3).updates) == ((3,), (8, 8), 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "sytem_noise = [0.1]", "'sytem_noise' is not a known key. Did you mean system_noise"),
        (BASE + NOISE + "[training]\nseeds = 3", "'training.seeds' is not a known key"),
        (BASE + "policy_noise = [0.1, -0.1]", "policy_noise must be a number of 0 or more, not -0.1"),
        (BASE + NOISE + "test_noise = [nan]", "test_noise must be a number"),
        (BASE + 'system_noise = ["0.1"]', "system_noise must be a number"),
        (BASE + "system_noise = [0.1, 0.10]", "system_noise must be a list without repeats"),
        (BASE + "system_noise = []", "system_noise is empty"),
        (BASE, "the grid is empty.*system_noise"),
        (BASE + NOISE + "seeds = 0", "seeds must be a whole number"),
        (BASE + NOISE + "evaluation_episodes = true", "evaluation_episodes must be a whole number"),
        (BASE + NOISE + 'learner = ["paper"]', "learner must be"),
        (BASE + NOISE + "background_system_noise = 0.1", "applies to the levels of policy_noise"),
        (BASE + NOISE + "[task_options]\nsystem_noise = 1", "task_options.system_noise is set by the study"),
        (BASE + NOISE + "[task_options]\nday = 2020-01-01", "task_options must be a table of numbers"),
        (BASE + f"seeds = 1000\nsystem_noise = {list(range(101))}", "101,000 cells"),
        (NOISE + "episodes = 1", "the key task is missing"),
        (NOISE + "task = PMObstacle", r"could not be read as TOML.*line 2"),
        ((BASE + NOISE).encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_file_is_refused_by_name_and_key(read, text, message):
    with pytest.raises(InputError, match=rf"mine\.toml.*{message}"):
        read(text)

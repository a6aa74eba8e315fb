import functools
import shutil

import pytest

from tests.formats.builders import FORMATS


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The path of a format's sample, built once. It must not be changed."""
    return functools.cache(lambda case: FORMATS[case][0](tmp_path_factory.mktemp("données d'été ")))


@pytest.fixture
def copy_of(sample, tmp_path):
    def copy(case):
        source = sample(case)
        return (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / source.name)

    return copy

import functools

import pytest

from tests.curation.samples import filmed_set
from tests.formats.conftest import copy_of, sample  # noqa: F401


@pytest.fixture(scope="session")
def filmed(tmp_path_factory):
    """A LeRobot set with numbered frames, built once. It must not be changed."""
    return functools.cache(
        lambda version, **cameras: filmed_set(tmp_path_factory.mktemp("set"), version, **cameras)
    )

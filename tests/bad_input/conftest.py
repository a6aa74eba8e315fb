from tests.formats.conftest import copy_of, sample  # noqa: F401
from tests.stored.samples import stored  # noqa: F401

from functools import partial

import pytest

from tests.support.documents import read_source


@pytest.fixture
def read(paths, owner):
    return partial(read_source, paths, owner)

import os

import pytest

from tests.released.scene import RELEASES, Scene, environment


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def scene(release, tmp_path, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in environment(tmp_path, os.environ["PATH"]).items():
        monkeypatch.setenv(name, value)
    return Scene(tmp_path, server, release)

import pytest

from vysol_assets.runtime.instance import open_instance


@pytest.fixture
def instance(home):
    with open_instance(home) as opened:
        yield opened

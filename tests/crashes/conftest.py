import pytest

pytest.register_assert_rewrite("tests.crashes.scenes")

from tests.crashes.processes import warm_process  # noqa: E402
from tests.crashes.scenes import Stage  # noqa: E402
from tests.scripted_llm import ScriptedServer  # noqa: E402


@pytest.fixture(scope="session")
def stage(tmp_path_factory):
    with warm_process() as start, ScriptedServer() as server:
        yield Stage(tmp_path_factory.mktemp("scenes"), start, server)

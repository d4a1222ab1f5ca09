import pytest

pytest.register_assert_rewrite("tests.crashes.scenes")

from tests.crashes.processes import warm_process  # noqa: E402
from tests.crashes.scenes import Stage  # noqa: E402
from tests.scripted_llm import ScriptedServer  # noqa: E402


@pytest.fixture
def note_place(request):
    """Shown with a failure, and by `-rP`. The `vysol` fixture would swallow what is printed."""
    return lambda point: request.node.add_report_section("call", "place", str(point))


@pytest.fixture(scope="session")
def stage(tmp_path_factory):
    with warm_process() as start, ScriptedServer() as server:
        yield Stage(tmp_path_factory.mktemp("scenes"), start, server)

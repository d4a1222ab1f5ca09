import re
import shlex
from pathlib import Path

import pytest

from tests.graphs import column
from tests.pipeline import ingest
from tests.sessions import jsonl, research_cycle

PAGE = Path(__file__).resolve().parents[2] / "docs" / "sessions.md"
CONDITIONS = {
    "--session 'Vector Stores'": "e.session = 'Vector Stores'",
    "--role 'Academic Research'": "e.role = 'Academic Research'",
    "--on 2026-03-02": "e.valid_at STARTS WITH '2026-03-02'",
    "--group 'research/vector_stores/*'": "e.group_path STARTS WITH 'research/vector_stores/'",
}
ALONG_THE_SAGA = """MATCH (s:Saga {name: 'Vector Stores'})-[:HAS_EPISODE]->(a:Episodic)
    WHERE a.uuid = s.first_episode_uuid MATCH p = (a)-[:NEXT_EPISODE*0..]->(e:Episodic)
    WITH e, length(p) AS place RETURN e.uuid ORDER BY place"""


@pytest.fixture
def research(catalog, store, tmp_path):
    """Two cycles, so that a filter which does nothing fails."""
    for session in ("Vector_Stores", "Vector_Stores_2"):
        research_cycle(tmp_path / "context", session)
    ingest(catalog, tmp_path / "context", world="default", grouping={"namespace": "research"})


def test_the_documented_commands_and_cypher_give_the_same_episodes(research, store, vysol):
    questions = re.findall(r"```sh\nvysol (episodes .*)\n```\s+```cypher\n([^`]*)```", PAGE.read_text())
    for flags, condition in CONDITIONS.items():
        query = f"MATCH (e:Episodic) WHERE {condition} RETURN e.uuid ORDER BY e.valid_at"
        questions.append((f"episodes {flags}", query))
    questions.append(("episodes --session vector_stores", ALONG_THE_SAGA))
    sizes = []
    for command, query in questions:
        listed = [row["uuid"] for row in vysol(*shlex.split(command), "--json").rows]
        assert column(store, query, "vysol_default") == listed, command
        sizes.append(len(listed))
    assert sizes == [4, 9, 4, 10, 9, 9]


def test_a_research_cycle_is_nine_episodes_in_time_order_with_three_layers_each(research, vysol):
    rows = vysol("episodes", "--group", "Research/Vector Stores/*", "--json").rows
    assert [row["phase"] for row in rows] == ["initial"] * 4 + ["refinement"] + ["deep"] * 4
    assert [rows[7][name] for name in ("name", "group_path", "source_description", "state", "text")] == [
        "Vector Stores - Tool Analysis",
        "research/vector_stores/deep",
        "Deep Research | Session: Vector Stores | 2026-03-02T10:02:00Z",
        "loaded",
        "# Findings\n\nThe deep report of tool_analyzer on Vector_Stores.\n",
    ]
    assert re.fullmatch(r"session:helldiver:tool_analyzer-\w{8}:c0", rows[7]["key"])
    (row,) = vysol("episodes", "--session=vector stores", "--role=tool_analysis", "--on=2026-03-02", "--json").rows
    assert row == rows[7]
    nothing = vysol("episodes", "--phase", "none")
    assert (nothing.out, nothing.err) == ("", "No episode of world default matches.\n")


def test_days_are_utc_and_a_listing_spans_groups(catalog, store, write, vysol):
    times = ["2026-03-01T23:59:59.9Z", "2026-03-01T19:00:00-05:00", "2026-03-03T00:59:59.999+01:00", "2026-03-03"]
    paths = [write(f"{n}.jsonl", jsonl({"role": "user", "content": "Hi", "timestamp": t})) for n, t in enumerate(times)]
    ingest(catalog, *reversed(paths), world="default", graph={"group_per_path": True})
    first, second = vysol("episodes", "--on", "2026-03-02", "--json").rows
    assert (first["session"], second["session"]) == ("1", "2")
    assert len(vysol("episodes", "--on", "2026-03-01", "--on", "2026-03-03", "--json").rows) == 2
    assert vysol("episodes", "--group", first["group_id"], "--json").rows == [first]
    assert "--on" in vysol("episodes", "--on", "March", status=2).err

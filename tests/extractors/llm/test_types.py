import json
import tomllib

import pytest

from tests import pipeline
from tests.graphs import fault_codes
from tests.pipeline import GROUP, ingest, registered, rows
from tests.readings import standard
from tests.scripted_llm import completion, episode_of, story, tagged
from tests.sessions import claude_code_line, jsonl
from vysol_assets.errors import VysolError
from vysol_assets.settings.config import record_worlds
from vysol_assets.settings.extraction import ExtractionSettings

TYPES = """
[worlds.w.extraction]
instructions = "Ships count as much as people."
entity_types.Sailor = "Someone who goes to sea."

[worlds.w.extraction.entity_types.Ship]
description = "A named vessel."
attributes = { flag = "Its country.", tons = { type = "integer" }, schema = { type = "list" } }

[worlds.w.extraction.edge_types.COMMANDS]
description = "Is the master of."
between = [["Sailor", "Ship"]]
attributes.rank = "As the text gives it."
"""


def typed(call):
    """Argo is a ship, anyone else a sailor, and `flag=x` and the like give attributes."""
    if call.kind == "ExtractedEntities":
        names = [word.strip(".") for word in episode_of(call.prompt).split() if word.istitle()]
        found = [{"name": name, "entity_type_id": 2 if name == "Argo" else 1} for name in names]
        return completion(json.dumps({"extracted_entities": found}))
    if call.kind == "ExtractedEdges":
        text = episode_of(call.prompt)
        first, last = (word.strip(".") for word in text.split() if word.istitle())
        ends = {"source_entity_name": first, "target_entity_name": last}
        return completion(json.dumps({"edges": [ends | {"relation_type": "COMMANDS", "fact": text}]}))
    if call.kind in ("Ship", "COMMANDS"):
        words = tagged(call.prompt, "MESSAGES", "FACT").split()
        return completion(json.dumps(dict(word.split("=") for word in words if "=" in word)))
    return None


@pytest.fixture
def load(catalog, write, server):
    def configured(name, text, config=TYPES, **settings):
        (catalog.home.root / "vysol.toml").write_text(config)
        return ingest(catalog, write(name, text), extractor="llm", **settings)

    return configured


def ship(catalog, store):
    """Its attributes in the tables, which are those of its node."""
    ((attributes,),) = rows(catalog, "SELECT attributes FROM entities WHERE kind = 'Ship'")
    (node,) = store.read(GROUP, "MATCH (n:Ship) RETURN n.flag AS flag, n.tons AS tons")
    assert {name: value for name, value in node.items() if value} == json.loads(attributes)
    return json.loads(attributes)


def test_types_and_their_attributes_reach_the_prompts_the_tables_and_the_graph(catalog, store, load, server):
    server.intercept = typed
    load("a.txt", "Jason as rank=captain sails the flag=greek tons=50 Argo.")
    assert rows(catalog, "SELECT name, kind FROM entities ORDER BY 1") == [("Argo", "Ship"), ("Jason", "Sailor")]
    assert ship(catalog, store) == {"flag": "greek", "tons": 50}
    assert rows(catalog, "SELECT relation, attributes->>'rank' FROM facts") == [("COMMANDS", "captain")]
    assert store.read(GROUP, "MATCH (:Sailor)-[e]->(:Ship) RETURN e.rank AS rank") == [{"rank": "captain"}]
    entities, edges = (server.of_kind(kind)[0].prompt for kind in ("ExtractedEntities", "ExtractedEdges"))
    assert "A named vessel." in entities and "Is the master of." in edges
    assert all("Ships count as much as people." in prompt for prompt in (entities, edges))
    assert fault_codes(catalog, store) == set()


def test_a_relation_between_the_wrong_types_loses_its_name(catalog, load, server):
    server.intercept = typed
    load("a.txt", "Jason rank=captain leads Castor.")
    assert rows(catalog, "SELECT relation, attributes FROM facts") == [("RELATES_TO", None)]


def test_an_attribute_keeps_its_last_value_within_a_bound_and_goes_with_its_source(catalog, store, load, server):
    server.intercept = typed
    load("a.txt", "Jason sails the flag=greek tons=many Argo.")
    load("b.txt", "Castor sails the flag=roman tons=50 Argo.")
    assert ship(catalog, store) == {"flag": "roman", "tons": 50}
    assert rows(catalog, "SELECT attributes FROM entities WHERE kind = 'Ship'", until="1") == [('{"flag": "greek"}',)]
    pipeline.forget(catalog, "b.txt")
    assert ship(catalog, store) == {"flag": "greek"}


def test_corrections_outrank_the_model(catalog, store, load, server):
    server.intercept = typed
    corrections = """
[worlds.w.corrections]
names = [{ name = "Castor", kind = "Hero" }]
merge = [["Iason", "Jason"]]
ignore_facts = [{ subject = "Castor", relation = "COMMANDS" }]
"""
    load("a.txt", "Jason sails the flag=greek Argo.", TYPES + corrections)
    load("b.txt", "Castor sails the Argo.", TYPES + corrections)
    kinds = [("Argo", "Ship"), ("Castor", "Hero"), ("Iason", "Sailor")]
    assert rows(catalog, "SELECT name, kind FROM entities ORDER BY 1") == kinds
    assert rows(catalog, "SELECT subject, object FROM facts") == [("Iason", "Argo")]
    assert store.read(GROUP, "MATCH (n:Entity) WHERE n.name_embedding IS NULL RETURN n.name") == []


def test_types_count_against_the_budget(catalog, load, server):
    text, long = "".join(story(2, filler=1500)), "It is a thing of note. " * 450
    server.intercept = lambda call: completion("{}") if call.kind == "Thing" else None
    config = f"""[worlds.w.extraction]
entity_types.Thing = {{ description = "{long}", attributes.size = "How large." }}
edge_types.HOLDS = "{long}"
"""
    load("a.txt", text, config, splitter={"chunk_size": 10_000})
    assert len(registered(catalog)) > 2 and {episode.state for episode in registered(catalog)} == {"loaded"}
    assert server.rejected == []
    assert max(len(server.tokens(call.prompt)) for call in server.calls) <= 0.75 * server.window
    with pytest.raises(VysolError, match="llm_window_too_small"):
        load("b.txt", "Anna met Boris.", f'[worlds.w.extraction]\ninstructions = "{long * 2}"')


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"entity_types": {"a ship": "A vessel."}}, "a capital"),
        ({"entity_types": {"Entity": "Anything."}}, "taken"),
        ({"entity_types": {"Ship": {"description": "A vessel.", "attributes": {"summary": ""}}}}, "Graphiti has"),
        ({"edge_types": {"OWNS": {"description": "Has.", "between": [["Entity", "Ship"]]}}}, "not in entity_types"),
    ],
)
def test_types_that_could_not_work_are_refused(settings, complaint):
    with pytest.raises(VysolError) as refusal:
        ExtractionSettings(**settings)
    assert complaint in refusal.value.explain()


def test_sections_references_and_abbreviations_are_added_and_hidden_from_the_model(catalog, store, load, server):
    def found(call):
        if call.kind == "ExtractedEntities":
            names = [name for name in ("UE", "Harbour") if name in episode_of(call.prompt)]
            return completion(json.dumps({"extracted_entities": [{"name": n, "entity_type_id": 0} for n in names]}))
        if call.kind == "ExtractedEdges":
            ends = {"source_entity_name": "UE", "target_entity_name": "Harbour"}
            return completion(json.dumps({"edges": [ends | {"relation_type": "CALLS", "fact": "It shall wait."}]}))
        return None

    server.intercept = found
    load("a.md", standard("The User Equipment (UE) shall wait, as clause 3.1 says. The UE then calls."), "")
    assert ("3.1",) in rows(catalog, "SELECT left(object, 3) FROM facts WHERE relation = 'REFERS_TO'")
    (term,) = rows(catalog, "SELECT name, kind FROM entities WHERE 'UE' IN aliases")
    assert term == ("User Equipment", "Term")
    assert rows(catalog, "SELECT subject FROM facts WHERE relation = 'CALLS'") == [("User Equipment",)]
    assert store.read(GROUP, "MATCH (:Section)-[e {name: 'REFERS_TO'}]->(:Section) RETURN 1 AS found")
    server.calls.clear()
    load("b.txt", "The UE left the Harbour.", "")
    assert server.of_kind("EdgeDuplicate") and not any("clause 3.1" in call.prompt for call in server.calls)
    assert fault_codes(catalog, store) == set()


def test_a_session_is_linked_to_the_files_that_it_changed(catalog, load):
    edit = {"type": "tool_use", "id": "t1", "name": "Edit", "input": {"file_path": "/src/shop/api.py"}}
    turns = [
        ("user", "Tell Anna about Boris."),
        ("assistant", [{"type": "text", "text": "Done."}, edit]),
        ("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "ok"}]),
    ]
    load("s1.jsonl", jsonl(*(claude_code_line(n, *turn, cwd="/src/shop") for n, turn in enumerate(turns))), "")
    assert rows(catalog, "SELECT object FROM facts WHERE relation = 'CHANGED'") == [("api.py",)]


def test_a_components_types_are_found_by_its_runs(catalog, home):
    worlds = tomllib.loads(TYPES)["worlds"]
    record_worlds(home.root / "component.json", worlds)
    assert home.config().world("w").extraction == ExtractionSettings(**worlds["w"]["extraction"])

"""Each fails when its use of a private part can go."""

from vysol_assets.extractors.graphiti import entity_types_in_prompts, remembering_name_hashes
from vysol_assets.graph.falkor import TEXT_INDICES


def test_graphiti_still_keeps_its_default_entity_types_private():
    from graphiti_core.utils.maintenance import node_operations

    assert [kind["entity_type_name"] for kind in entity_types_in_prompts({})] == ["Entity"]
    assert [name for name in dir(node_operations) if "entity_types" in name and not name.startswith("_")] == []


def test_graphiti_still_hashes_a_name_anew_each_time():
    from graphiti_core.utils.maintenance import dedup_helpers

    def signatures():
        return [dedup_helpers._minhash_signature({"ali", "lic", "ice"}) for _ in range(2)]

    first, second = signatures()
    assert first is not second
    with remembering_name_hashes():
        again, remembered = signatures()
    assert again == first and remembered is again


def test_our_text_indices_are_those_that_graphiti_would_make():
    from graphiti_core.driver.driver import GraphProvider
    from graphiti_core.graph_queries import get_fulltext_indices

    assert [" ".join(query.split()) for query in get_fulltext_indices(GraphProvider.FALKORDB)] == list(TEXT_INDICES)

import pytest

from tests.graphs import column, entities, fault_codes
from tests.pipeline import WORLD, ingest, resolve, rows
from tests.stories import book, tell
from vysol_assets.errors import VysolError
from vysol_assets.extractors.local import LocalExtractor
from vysol_assets.settings.corrections import Corrections

STORY = """Henry Clerval met Elizabeth in Geneva. Later Henry wrote to Justine.

The fiend followed Clerval. Nobody saw the
fiend, or any fiendish thing, in Geneva. Lizzy thanked Justine.
"""


@pytest.fixture
def correct(catalog, write, monkeypatch):
    """Applies corrections to the story, with the name model gone."""
    path = write("a.txt", STORY)
    resolve(catalog, path)
    monkeypatch.delattr(LocalExtractor, "_finder")

    def apply(corrections):
        (catalog.home.root / "vysol.toml").write_text(f"[worlds.{WORLD}.corrections]\n{corrections}")
        resolve(catalog, path)
        return {name: (kind, sorted(aliases)) for name, kind, aliases in rows(catalog, NAMES)}

    return apply


NAMES = "SELECT name, kind, aliases FROM entities"


def pairs(catalog):
    return {frozenset(pair) for pair in rows(catalog, "SELECT subject, object FROM facts")}


def test_a_listed_name_is_found_in_each_form_and_takes_part_in_facts(catalog, correct):
    found = correct('names = [{name = "The Creature", kind = "Monster", aliases = ["the fiend"]}]')
    assert found["The Creature"] == ("Monster", ["The fiend", "the fiend"])
    assert {"The Creature", "Henry Clerval"} in pairs(catalog)


def test_merged_names_are_one_entity_under_the_first_until_the_correction_goes(catalog, correct):
    before = correct("")
    found = correct('merge = [["Elizabeth", "Lizzy"], ["Lizzy", "Justine"]]')
    assert found["Elizabeth"] == ("Person", ["Elizabeth", "Justine", "Lizzy"])
    assert {"Justine", "Lizzy"}.isdisjoint(found) and all(len(pair) == 2 for pair in pairs(catalog))
    assert correct("") == before


def test_names_kept_apart_take_their_own_facts_along(catalog, correct):
    assert {"Henry Clerval", "Justine"} in pairs(catalog)
    found = correct('apart = [["Henry Clerval", "Henry"]]')
    assert (found["Henry"][1], found["Henry Clerval"][1]) == (["Henry"], ["Clerval", "Henry Clerval"])
    assert {"Henry", "Justine"} in pairs(catalog) and {"Henry Clerval", "Justine"} not in pairs(catalog)


def test_names_that_fold_alike_can_be_kept_apart(catalog, write):
    (catalog.home.root / "vysol.toml").write_text(f'[worlds.{WORLD}.corrections]\napart = [["Renée Roy", "Renee Roy"]]')
    resolve(catalog, write("a.txt", "Renee Roy came. Renee Roy left."), write("b.txt", "Renée Roy met Renee Roy."))
    assert sorted(rows(catalog, "SELECT name, mentions FROM entities")) == [("Renee Roy", 3), ("Renée Roy", 1)]


def named_in_all(catalog, write, corrections, *stories):
    (catalog.home.root / "vysol.toml").write_text(f"[worlds.{WORLD}.corrections]\n{corrections}")
    resolve(catalog, *(write(f"{number}.txt", story) for number, story in enumerate(stories)))
    return {name: sorted(aliases) for name, _, aliases in rows(catalog, NAMES)}


def test_a_merge_by_an_alias_reaches_the_sources_that_lack_it(catalog, write):
    stories = "Henry Clerval came. Then Henry left.", "Henry Clerval wrote."
    found = named_in_all(catalog, write, 'merge = [["Harry", "Henry"]]', *stories)
    assert found == {"Harry": ["Henry", "Henry Clerval"]}


def test_a_listed_abbreviation_stays_one_with_its_expansion(catalog, write):
    text = "## 3.2\tAbbreviations\n\nUE\tUser Equipment\n\n## 4.1\tGeneral\n\nThe UE shall wait, see subclause 3.2.\n"
    (catalog.home.root / "vysol.toml").write_text(
        f'[worlds.{WORLD}.corrections]\nnames = [{{name = "UE", kind = "Device"}}]'
    )
    resolve(catalog, write("a.md", text))
    assert rows(catalog, "SELECT name, mentions FROM entities WHERE kind IN ('Term', 'Device')") == [("UE", 3)]


def test_names_kept_apart_do_not_meet_in_a_third(catalog, write):
    stories = "Henry Clerval wrote.", "Then Henry said so.", "Then Clerval said so."
    found = named_in_all(catalog, write, 'apart = [["Henry", "Clerval"]]', *stories)
    assert found == {"Henry Clerval": ["Henry", "Henry Clerval"], "Clerval": ["Clerval"]}


def test_the_words_of_an_ignored_fact_match_across_a_no_break_space(catalog, write):
    story = "Elizabeth met Justine in room\u00a05 at noon.\n\nJustine wrote to Henry Clerval."
    named_in_all(catalog, write, 'ignore_facts = [{text = "room 5"}]', story)
    assert pairs(catalog) == {frozenset(("Justine", "Henry Clerval"))}


def test_an_ignored_name_goes_with_its_facts_and_an_ignored_alias_alone(catalog, correct):
    found = correct('ignore = ["geneva", "Henry"]')
    assert ("Geneva" in found, "Henry" in found, found["Henry Clerval"][1]) == (
        False,
        False,
        ["Clerval", "Henry Clerval"],
    )
    assert not any("Geneva" in pair for pair in pairs(catalog))


@pytest.mark.parametrize("which", ['subject = "justine", object = "Clerval"', 'text = "Henry  wrote"'])
def test_an_ignored_fact_goes_alone(catalog, correct, which):
    before = pairs(catalog)
    correct(f"ignore_facts = [{{{which}}}]")
    assert before - pairs(catalog) == {frozenset(("Henry Clerval", "Justine"))}


def test_corrections_reach_the_store_and_outlast_an_edit_and_a_rebuild(catalog, store, write):
    ingest(catalog, write("a.txt", STORY), extractor="local")
    listed = 'names = [{name = "Elizabeth", kind = "Heroine", aliases = ["Lizzy"]}]\nignore = ["Geneva"]'
    (catalog.home.root / "vysol.toml").write_text(f"[worlds.{WORLD}.corrections]\n{listed}")
    for paths, settings in (([], {}), ([write("a.txt", f"So. {STORY}")], {}), ([], {"rebuild": True})):
        ingest(catalog, *paths, extractor="local", **settings)
        assert entities(store) == ["Elizabeth", "Henry Clerval", "Justine"]
        assert column(store, "MATCH (n:Entity {name: 'Elizabeth'}) RETURN labels(n)") == [["Entity", "Heroine"]]
    assert fault_codes(catalog, store) == set()


def test_what_llm_found_is_corrected_too(catalog, store, write, monkeypatch):
    corrections = 'apart = [["Ann", "Queen"]]\nnames = [{name = "the crown", kind = "Thing"}]'
    (catalog.home.root / "vysol.toml").write_text(f"[worlds.{WORLD}.corrections]\n{corrections}")
    tell(catalog, monkeypatch, write("a.txt", book("Ann in Rome.", "Ann/Queen in Oslo, with the crown.")))
    assert entities(store) == ["Ann", "Oslo", "Queen", "Rome", "the crown"]
    assert pairs(catalog) == {frozenset(("Ann", "Rome")), frozenset(("Queen", "Oslo"))}


@pytest.mark.parametrize(
    "given",
    [
        {"names": [{"name": "Xqz", "kind": "A` DETACH DELETE n"}]},
        {"names": [{"name": "Xqz", "kind": "Entity"}]},
        {"merge": [["Xqz"]]},
        {"ignore": [" "]},
        {"ignore_facts": [{}]},
        {"merge": [["Xqz", "B"], ["B", "C"]], "apart": [["Xqz", "C"]]},
    ],
    ids=str,
)
def test_a_correction_that_makes_no_sense_is_refused_without_being_quoted(given):
    with pytest.raises(VysolError, match="bad_setting") as refusal:
        Corrections(**given)
    assert "Xqz" not in refusal.value.explain()

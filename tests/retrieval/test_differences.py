import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vysol_assets
from tests.pipeline import commit, prose, stage
from tests.searching import chat
from vysol_assets.retrieval import alignment


def spec(*sections):
    return "".join(f"# {heading}\n\n{text}\n\n" for heading, text in sections)


@pytest.fixture
def diff(catalog, write, vysol):
    """Of two states of one file. Each edit's offsets are held against the texts."""

    def run(old, new, name="a.md"):
        texts = {}
        for side, content in (("old", old), ("new", new)):
            commit(catalog, stage(catalog, write(name, content), world="default"))
            texts[side] = vysol("read", name, "--json").row["text"]
        rows = vysol("diff", name, "--json").rows
        for edit in (edit for row in rows for edit in row["edits"]):
            for side, words in (("old", edit["removed"]), ("new", edit["added"])):
                assert texts[side][edit[f"{side}_start"] or 0 : edit[f"{side}_end"] or 0] == words
        return [(row["change"], row["section"], *_words(row)) for row in rows]

    return run


def _words(row):
    return [(edit["removed"], edit["added"]) for edit in row["edits"]] if row["change"] == "changed" else []


def test_sections_are_added_removed_renumbered_and_changed(diff, vysol):
    timers, codes = "The UE shall wait 10 seconds for it.", prose(2, 2)
    old = spec(("1 Scope", "All."), ("2 Paging", "Gone."), ("3 Timers", timers), ("4 Codes", codes), ("5 End", "So."))
    new = spec(
        ("1 Scope", "All."),
        ("2 Timers", timers.replace("10", "15")),
        ("3 Causes", codes),
        ("4 Slices", "New."),
        ("6 End", "So."),
    )
    assert diff(old, new) == [
        ("removed", "2 Paging"),
        ("changed", "2 Timers", ("10", "15")),
        ("changed", "3 Causes", ("Codes", "Causes")),
        ("added", "4 Slices"),
        ("renumbered", "6 End"),
    ]
    said = vysol("diff", "a.md").out
    assert "changed: 2 Timers, was 3" in said and "wait [-10-]{+15+} seconds" in said
    assert vysol_assets.diff("a.md").to_dict("records") == vysol("diff", "a.md", "--json").rows


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("One two\nthree four.", "One\ntwo three  four.\r\n", []),
        ("No heading is here.", "No title is here.", [("changed", "", ("heading", "title"))]),
        ("吾輩は猫である。", "吾輩は犬である。", [("changed", "", ("猫", "犬"))]),
        (
            spec(("1 A", "Text."), ("2 Paging", "It pages.")),
            spec(("1 A", "Text."), ("2 Void", "")),
            [("changed", "2 Void", ("Paging\n\nIt pages.", "Void"))],
        ),
        (
            spec(*(("Note", word) for word in "aabaa")),
            spec(*(("Note", word) for word in "caabad")),
            [("added", "Note"), ("changed", "Note", ("a", "d"))],
        ),
        (
            spec(("A", "One."), ("B", "Two."), ("C", "Three.")),
            spec(("C", "Three."), ("A", "One."), ("B", "Two.")),
            [("moved", "C")],
        ),
    ],
    ids=["wrapped anew", "no headings", "no spaces", "voided", "equal titles", "reordered"],
)
def test_other_shapes_of_text(diff, old, new, expected):
    assert diff(old, new) == expected


def test_a_conversation_is_compared_by_its_messages(diff):
    turns = [("Ann", "Shall we go?"), ("Bob", "Yes."), ("Ann", "When?")]
    assert diff(chat(*turns), chat(*turns, ("Bob", "At nine.")), "a.json") == [("added", "Bob")]


def test_two_sources_are_compared_as_far_as_the_bound_cuts_either(catalog, write, vysol):
    texts = (spec(("One", f"It is {word}. So."), ("Two", f"Then {word}.")) for word in ("old", "new"))
    commit(catalog, stage(catalog, *map(write, ("a.md", "b.md"), texts), world="default"))
    row = vysol("diff", "a.md", "b.md", "--until", "2:One", "--json").row
    assert (row["section"], row["old"]["book_number"], row["new"]["book_number"]) == ("One", 1, 2)
    assert len(vysol("diff", "a.md", "b.md", "--json").rows) == 2
    assert vysol("diff", "a.md", "b.md", "--until", 1, "--json", status=2).row["code"] == "no_such_source"
    assert vysol("diff", "a.md", "--json", status=2).row["code"] == "no_earlier_revision"


@settings(max_examples=200, deadline=None)
@given(*[st.lists(st.integers(0, 12), max_size=40)] * 2)
def test_the_hunks_turn_the_old_into_the_new_whatever_the_window(old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alignment, "_WINDOW", 6)
        hunks = alignment.align(old, new)
    for a, a_end, b, b_end in reversed(hunks):
        old[a:a_end] = new[b:b_end]
    assert old == new

"""A citation gives its own text after any edit, or says that it cannot."""

import pytest

from tests.pipeline import commit, prose, stage

CITED = "The ferry leaves at nine."
BODY = f"# One\n\n{prose(1, 2)}{CITED}\n\n{prose(2, 2)}"
HERE = {"world": "default"}


@pytest.fixture
def cite(catalog, write, vysol):
    """Ingests a text, and gives the flags that read a passage of it as it was."""

    def run(text, passage=CITED, name="a.md"):
        commit(catalog, stage(catalog, write(name, text), **HERE))
        start, revision = text.rindex(passage), vysol("read", name, "--json").row["revision"]
        return "--revision", revision, "--start", start, "--end", start + len(passage)

    return run


@pytest.mark.parametrize(
    ("old", "new", "status", "now"),
    [
        (BODY, f"{BODY}More.", "same", CITED),
        (BODY, f"Above.\n\n{BODY}", "moved", CITED),
        (BODY, BODY.replace(f"{CITED}\n\n", "") + CITED, "moved", CITED),
        (BODY, BODY.replace("nine", "ten"), "changed", "The ferry leaves at ten."),
        (BODY, BODY.replace(f"{CITED}\n\n", ""), "changed", None),
        (f"{CITED}\n\n{BODY}", f"Above.\n\n{CITED}\n\n{BODY}", "moved", CITED),
        (f"{CITED}\n\n{BODY}", f"{CITED}\n\n{BODY.replace('nine', 'ten')}", "changed", "The ferry leaves at ten."),
    ],
    ids=["below", "above", "reordered", "reworded", "deleted", "second copy", "second copy reworded"],
)
def test_a_citation_gives_its_text_and_what_became_of_it(cite, vysol, old, new, status, now):
    citation = cite(old)
    cite(new, "One")
    row = vysol("read", "a.md", *citation, "--json").row
    assert (row["text"], row["status"], row["revision"]) == (CITED, status, citation[1])
    place = row["now"]
    assert (place and (place["start"], new[place["start"] : place["end"]].strip())) == (now and (new.rindex(now), now))
    assert status in vysol("read", *citation).err
    assert "--revision" in vysol("read", "a.md", "--start", 0).err


def test_results_and_tables_carry_the_revision(cite, vysol):
    revision = cite(BODY)[1]
    assert vysol("search", "ferry", "--json").rows[0]["revision"] == revision
    assert vysol("ask", "When does the ferry leave?", "--json").row["citations"][0]["revision"] == revision
    query = " UNION ".join(f"SELECT revision FROM {name}" for name in ("sources", "chunks"))
    assert vysol("sql", query, "--json").row == {"revision": revision}
    assert vysol("read", "a.md", "--start", 0).err == ""


def test_a_revision_that_is_gone_or_anothers_gives_no_text(catalog, cite, vysol, write):
    def code(*words):
        return vysol("read", *words, "--json", status=2).row["code"]

    old, current, other = cite(BODY), cite(f"Above. {BODY}"), cite(CITED, name="b.md")
    commit(catalog, stage(catalog, write("a.md", BODY), world="second"))
    assert code("b.md", *old) == "revision_of_other_source"
    assert code("a.md", *old, "--world", "second") == code(*other, "--until", 1) == "no_such_revision"
    assert vysol("read", "its-former-name.md", *old).out == f"{CITED}\n"
    vysol("gc")
    assert code("a.md", *old) == "no_such_revision"
    vysol("forget", "a.md", "--yes")
    assert code("a.md", *current) == "no_such_revision"


def test_a_duplicates_citation_outlives_the_edit_of_its_twin(catalog, cite, vysol, write):
    cite(BODY)
    citation = cite(BODY, name="copy.md")
    cite(BODY.replace("nine", "ten"), "One")
    row = vysol("read", "copy.md", *citation, "--json").row
    assert (row["text"], row["status"], row["now"]["book_number"]) == (CITED, "same", 2)


SPOILER = "The butler was the murderer all along."


@pytest.mark.parametrize(
    "old",
    [
        f"# One\n\nShort. {CITED}\n\n# Two\n\n{SPOILER}\n",
        f"# One\n\nShort. Otherwise.\n\n# Gone\n\nThe butler fled.\n\n# Two\n\n{SPOILER}\n",
        f"# One\n\nShort. {SPOILER}\n\n{prose(1, 3)}{CITED}\n\n# Two\n\nEnd.\n",
    ],
    ids=["shorter", "with a chapter since removed", "since moved beyond the bound"],
)
def test_an_old_revision_ends_where_the_bound_ends_the_current_one(cite, vysol, old):
    revision = cite(old, "One")[:2]
    cite(f"# One\n\nShort. {prose(1, 3)}{CITED}\n\n# Two\n\n{SPOILER}\n")
    assert "butler" in vysol("read", *revision).out
    for words in (("read", *revision), ("read", *revision, "--outline"), ("diff", "a.md")):
        said = vysol(*words, "--until", "1:One").out
        assert "One" in said and "butler" not in said and "Two" not in said


def test_the_last_revision_is_that_of_the_attempt_staged_last(catalog, write, vysol):
    keys = [stage(catalog, write("a.md", f"It is {word}."), **HERE) for word in ("one", "two", "three", "four")]
    for number in (0, 2, 1, 3):
        commit(catalog, keys[number])
    assert [(edit["removed"], edit["added"]) for edit in vysol("diff", "a.md", "--json").row["edits"]] == [
        ("three", "four")
    ]

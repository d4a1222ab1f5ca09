from tests.readings import read
from vysol_assets.extractors.document import Document
from vysol_assets.records import Span


def session(name, folder, said, *changed):
    first, second = "User: Please fix the retries.\n\n", f"Assistant: {said}\n\n"
    middle, end = len(first), len(first + second)
    spans = [Span("message", 0, middle, "User"), Span("message", middle, end, "Assistant")]
    spans += [Span("folder", 0, 0, folder), Span("branch", 0, 0, "main")]
    spans += [Span("change", middle, middle, f"{folder}/{path}") for path in changed]
    return read(Document(first + second, spans, identity=name, title=name, source_type="codex", conversation=True))


def test_a_session_is_linked_to_its_project_branch_and_files():
    reading = session("Retries", "/src/shop", "Done.", "api/client.py")
    assert reading.facts("IN_PROJECT", "ON_BRANCH", "CHANGED") == [
        ("Session Retries", "IN_PROJECT", "shop"),
        ("Session Retries", "ON_BRANCH", "main"),
        ("Session Retries", "CHANGED", "api/client.py"),
    ]
    change = next(link for link in reading.found.links if link.relation == "CHANGED")
    assert reading.text[change.start : change.end] == "Assistant: Done."
    assert change.text == 'The session "Retries" changed api/client.py.'


def test_a_file_is_one_node_across_sessions_and_two_across_projects():
    places = [("a", "/src/shop"), ("b", "/src/shop"), ("c", "/src/blog")]
    a, b, c = (session(name, folder, "Done.", "README.md").thing(f"{folder}/README.md").key for name, folder in places)
    assert a == b != c


def test_a_file_named_in_the_talk_is_the_changed_one():
    reading = session(
        "a",
        "/p",
        "I edited `client.py`, read docs/api.md and kept Node.js.\n\n```\nopen('x.json')\n```",
        "api/client.py",
    )
    assert reading.thing("client.py") == reading.thing("/p/api/client.py")
    assert reading.names("File") == {"api/client.py", "docs/api.md"}
    assert session("b", "/p", "See client.py.").thing("client.py").key in reading.thing("client.py").other_keys


def test_a_name_that_fits_two_changed_files_joins_neither():
    reading = session("a", "/p", "Both have a models.py.", "shop/models.py", "blog/models.py")
    assert len(reading.names("File")) == 3


def test_code_in_the_talk_is_an_identifier():
    reading = session("a", "/p", "Now `fetchOrder` reads MAX_RETRIES.")
    assert reading.names("Identifier") == {"fetchOrder", "MAX_RETRIES", "main"}

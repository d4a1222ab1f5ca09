from itertools import combinations

import pytest

from tests.browser import chromium  # noqa: F401
from tests.pipeline import WORLD, texts
from tests.stories import book, commit_only, tell

MARKUP = "X</script><!--<script>window['hit']=1</script><b>$story"


@pytest.fixture
def draw(catalog, write, monkeypatch, vysol, tmp_path):
    """Loads books, and returns the path of their picture."""

    def run(*books, until=(), **graph):
        tell(catalog, monkeypatch, *(write(f"{n}.txt", book(*chunks)) for n, chunks in enumerate(books, 1)), **graph)
        vysol("graph", "--world", WORLD, "--output", tmp_path / "out" / "graph.html", *until)
        return tmp_path / "out" / "graph.html"

    return run


@pytest.fixture
def visit(chromium):  # noqa: F811
    """Opens a picture, and requires that it neither fails nor asks for anything."""
    page, troubles = chromium.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))

    def open_file(path):
        page.goto(path.as_uri())
        return settled(page)

    yield open_file
    assert troubles == []


def settled(page):
    page.wait_for_selector("#graph[aria-busy=false]")
    return page


def drawn(page):
    return sorted(page.evaluate("drawing.nodes.get().filter((node) => !node.hidden).map((node) => node.label)"))


def click_between(page, *names):
    """With the mouse: on one entity, or half way along the line between two."""
    where = """(names) => {
        const ids = story.entities.filter(({ name }) => names.includes(name)).map(({ id }) => id);
        const { nodes, edges } = drawing.network.body;
        return drawing.network.canvasToDOM(ids.length > 1 ? edges[ids.join("-")].edgeType.getPoint(0.5) : nodes[ids]);
    }"""
    page.click("#graph", position=page.evaluate(where, list(names)))


def test_a_reader_clicks_a_line_for_its_citation_and_slides_through_the_story(catalog, draw, visit):
    page = visit(draw(["Ann in Rome.", "Ann knows Bob."], ["Ann in Oslo, not Ann in Rome."]))
    assert drawn(page) == ["Ann", "Bob", "Oslo", "Rome"]
    click_between(page, "Ann", "Bob")
    start = texts(catalog)[1].index("Ann knows Bob.")
    assert page.inner_text(".fact blockquote") == "Ann knows Bob."
    assert page.inner_text(".fact cite") == f"Book 1, chunk 2 · 1.txt · [{start}:{start + 14}]"

    click_between(page, "Ann", "Rome")
    assert "Ended 2024-07-01" in page.inner_text(".fact.ended")
    page.fill("#step", "0")
    assert drawn(page) == ["Ann", "Rome"]
    assert "Ended" not in page.inner_text(".fact")
    click_between(page, "Ann")
    assert page.inner_text(".summary") == "Ann in Rome."
    page.click("#play")
    page.wait_for_selector(".summary:has-text('Oslo')")


def test_main_entities_come_first_and_any_other_can_be_found(draw, visit):
    crowd = [f"Ann knows P{n}." for n in range(40)]
    page = visit(draw([*crowd, *crowd[:35], "Zoë knows Yan."]))
    assert 20 < len(drawn(page)) < 41 and "Ann" in drawn(page) and "Zoë" not in drawn(page)
    page.fill("#find", "zoe")
    page.press("#find", "Enter")
    assert {"Zoë", "Yan"} < set(drawn(settled(page)))
    assert page.inner_text("h2") == "Zoë"
    page.select_option("#most", "60")
    assert len(drawn(settled(page))) == 43


def test_kinds_relations_and_aliases_show_and_a_kind_can_be_hidden(draw, visit):
    page = visit(draw(["Ann in Rome.", "Ann knows Bob.", "Ann/Annie knows Bob."]))
    assert page.locator("#kinds button").all_inner_texts() == ["Person", "Location"]
    captions = page.evaluate("drawing.captions.map(({ text }) => text)")
    assert sorted(caption.strip("←→ ") for caption in captions) == ["in", "knows"]
    page.fill("#find", "annie")
    page.press("#find", "Enter")
    assert page.inner_text("h2") == "Ann" and "Annie" in page.inner_text(".aliases")
    assert "Ann → knows → Bob" in page.locator(".more-about").all_inner_texts()
    page.fill("#step", "1")
    assert "Annie" not in page.inner_text("#panel")

    page.click("#kinds button:has-text('Location')")
    assert drawn(settled(page)) == ["Ann", "Bob"] and page.locator(".row .dot").all_inner_texts() == ["Bob"]
    page.click("#kinds button:has-text('Location')")
    assert drawn(settled(page)) == ["Ann", "Bob", "Rome"]


def test_names_and_chapters_are_whole_and_apart_at_any_size(draw, visit):
    title = "In Which the Travellers Come at Last to the Sea, and Find No Ship"
    crowd = [f"Ann knows Neighbour_Number_{n}." for n in range(40)]
    page = visit(draw(["CHAPTER I. Home\n\nAnn in Rome.", f"CHAPTER II. {title}\n\nAnn in Oslo.", *crowd]))
    labels = """() => drawing.cast.map(({ id }) => {
        const { left, top, width, height } = drawing.network.body.nodes[id].labelModule.size;
        return [[left, top], [left + width, top + height]].map(([x, y]) => drawing.network.canvasToDOM({ x, y }));
    })"""
    counts = []
    for width, height in ((390, 844), (1400, 820), (390, 844)):
        page.set_viewport_size({"width": width, "height": height})
        page.wait_for_function("() => document.querySelector('canvas').width === byId('graph').clientWidth")
        settled(page).evaluate("drawing.network.redraw()")
        boxes, canvas = page.evaluate(labels), page.locator("#graph canvas").bounding_box()
        assert page.evaluate("drawing.network.getScale()") > 0.9
        assert all(min(a.values()) >= 0 and b["x"] <= canvas["width"] and b["y"] <= canvas["height"] for a, b in boxes)
        assert max(b["x"] for _, b in boxes) - min(a["x"] for a, _ in boxes) > 0.7 * canvas["width"]
        for (a, b), (c, d) in combinations(boxes, 2):
            assert any(b[axis] <= c[axis] or d[axis] <= a[axis] for axis in "xy")
        assert title in page.inner_text("#place") and not [name for name in drawn(page) if "…" in name]
        for selector in ("#place", "html"):
            assert page.eval_on_selector(selector, "(part) => part.scrollWidth <= part.clientWidth")
        counts.append(len(boxes))
    assert 5 < counts[0] == counts[2] < counts[1]


def test_the_keyboard_keeps_its_place_in_the_panel(draw, visit):
    page = visit(draw(["Ann in Rome.", *(f"Ann knows P{n}." for n in range(55))]))

    def focused():
        return page.evaluate("document.activeElement.closest('#panel') && document.activeElement.innerText")

    page.click(".more")
    last = focused()
    page.keyboard.press("Enter")
    settled(page)
    assert focused() == page.inner_text("h2") == last.split()[0]
    page.keyboard.press("Tab")
    page.evaluate("refresh()")
    assert focused().startswith("Ann")
    page.keyboard.press("Escape")
    assert focused() == last


def test_names_and_facts_stay_text(draw, visit):
    page = visit(draw([f"Ann/{MARKUP} knows Bob <img src=x onerror=alert(1)>."]))
    page.fill("#find", "</script>")
    page.press("#find", "Enter")
    assert page.inner_text("h2") == MARKUP
    page.click(".row")
    assert page.inner_text("blockquote").endswith("<img src=x onerror=alert(1)>.")
    assert page.evaluate("[window.hit, document.querySelector('b, img')]") == [None, None]


def test_under_a_bound_the_file_holds_nothing_later_and_no_folder(draw, tmp_path):
    path = draw(["Ann in Rome.", "Ann knows Xerxes."], ["Ann in Oslo, not Ann in Rome."], until=("--until", "1:1"))
    page = path.read_text()
    assert "Ann in Rome." in page
    assert [word for word in ("Xerxes", "Oslo", "2.txt", "2024-07-01", str(tmp_path)) if word in page] == []


def test_namesakes_of_different_groups_are_one_entity(draw, visit):
    assert drawn(visit(draw(["Ann in Rome."], ["Ann in Oslo."], group_per_path=True))) == ["Ann", "Oslo", "Rome"]


def test_a_world_with_no_graph_gives_a_page_that_says_so_here(vysol, visit, catalog, write, tmp_path, monkeypatch):
    commit_only(catalog, write("a.txt", "Text."), world="default")
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "default.html"
    assert vysol("graph", "--json").row == {"path": str(path), "entities": 0, "facts": 0, "until": None}
    assert vysol("graph").out == f"{path}\n"
    assert "no entities" in visit(path).inner_text("#panel")


def test_a_file_of_the_user_is_not_overwritten(vysol, draw, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw(["Ann in Rome."])
    (tmp_path / f"{WORLD}.html").write_text("mine")
    for output in ((), ("--output", "files/1.txt"), ("--output", "files")):
        assert "bad_output" in vysol("graph", "--world", WORLD, *output, status=2).err
    assert (tmp_path / f"{WORLD}.html").read_text() == "mine"
    assert (tmp_path / "files/1.txt").read_text() == book("Ann in Rome.")


def test_only_its_owner_can_read_the_picture_even_where_it_replaces_a_file(draw):
    path = draw(["Ann in Rome."])
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    assert draw(["Ann in Oslo."]).stat().st_mode & 0o777 == 0o600
    assert list(path.parent.iterdir()) == [path]

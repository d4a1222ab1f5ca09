import sqlalchemy as sa

from tests.pipeline import commit, prose, stage
from vysol_assets.attempt.private import private_names, private_texts
from vysol_assets.attempt.record import read_attempt


def committed(catalog, *paths, **settings):
    key = stage(catalog, *paths, **settings)
    commit(catalog, key)
    return read_attempt(catalog, key)


def test_a_committed_attempt_guards_what_it_brought_and_what_its_sources_now_hold(catalog, write):
    long, titled = "Zoë 🙂 " + prose(1, 8000), f"---\ntitle: A Title\n---\n{prose(2)}"
    first = committed(catalog, write("long.txt", long), write("b.md", titled), write("c.txt", prose(3)))
    second = committed(catalog, write("b.md", titled), write("c.txt", prose(4)), write("d.txt", prose(5)))
    assert list(private_texts(catalog, first)) == [long, titled, prose(3), prose(4)]
    assert list(private_texts(catalog, second)) == [titled, prose(4), prose(5)]
    assert {"b.md", "A Title"} <= set(private_names(catalog, second))


def test_the_catalog_works_no_harder_for_each_source_when_there_are_more(catalog, write):
    def steps(world, count):
        attempt = committed(catalog, *(write(f"{n}.txt", f"Note {n}.") for n in range(count)), world=world)
        taken = []

        def watch(connection, cursor, *_):
            cursor.connection.set_progress_handler(lambda: taken.append(1), 10)

        sa.event.listen(sa.Engine, "before_cursor_execute", watch)
        try:
            private_names(catalog, attempt), list(private_texts(catalog, attempt))
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", watch)
        return len(taken)

    few = steps("few", 20)
    assert 0 < steps("many", 200) < 15 * few

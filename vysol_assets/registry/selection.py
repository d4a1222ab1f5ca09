"""Choosing sources by name, folder, pattern and label. One that lies in several files is given at the one that fits."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from itertools import product, starmap

from vysol_assets.catalog.sources import Labels, Source
from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError, as_text
from vysol_assets.locations import located
from vysol_assets.records import names_a_session
from vysol_assets.registry.filters import Names, as_names
from vysol_assets.world.reader import NO_SUCH_SOURCE, find_named

NO_SUCH_LABEL = Problem(
    "no_such_label", "No source is labelled so.", "Run vysol status --sources to list the labels.", Kind.INPUT
)

type GivenLabels = str | Iterable[str] | Mapping[str, str | int | Iterable[str | int]] | None
type _Test = Callable[[Source], bool]

_LISTED = 10


def as_labels(given: GivenLabels) -> Labels:
    """From `KEY=VALUE`, a list of such, or a mapping from keys to one value or several."""
    if isinstance(given, Mapping):
        given = [f"{key}={value}" for key, values in given.items() for value in as_names(values) or ("",)]
    parts = (pair.partition("=") for pair in as_names(given) or ())
    labels = tuple((key.strip(), value.strip()) for key, _, value in parts)
    if not all(map(all, labels)):
        raise VysolError(BAD_SETTING, "Write a label as KEY=VALUE", setting="label")
    return labels


def select(
    world: str, sources: Sequence[Source], names: Names = None, labels: Labels = (), also: _Test | None = None
) -> list[Source]:
    """Those that answer to any of the names and, for each key, have any of its values. What fits none is an error."""
    tests = [_labelled(world, sources, labels)] if labels else []
    if names is not None:
        places = {(there.id, there.path) for name in names for there in _places_named(name, world, sources)}
        tests.append(lambda there: (there.id, there.path) in places)
    if not (tests or also):
        return list(sources)
    fitting = [[there for there in one.at_each_place() if all(test(there) for test in tests)] for one in sources]
    if labels and not any(fitting):
        raise VysolError(NO_SUCH_LABEL, "Each label is in use, but not together with the other filters", world=world)
    return [there for each in fitting if (there := next(filter(also, each), None))]


def _everywhere(sources: Iterable[Source]) -> Iterator[Source]:
    return (there for source in sources for there in source.at_each_place())


def _labelled(world: str, sources: Sequence[Source], labels: Labels) -> _Test:
    used = {label for there in _everywhere(sources) for label in there.own_labels}
    for key, value in labels:
        if (key, value) not in used:
            known = sorted(label for label in used if label[0] == key) or sorted(used)
            listed = ", ".join(map("=".join, known[:_LISTED])) + (", …" if known[_LISTED:] else "")
            asked = f"{key}={value}"[:100]
            raise VysolError(NO_SUCH_LABEL, f"{asked!r} is not among {listed}" if known else repr(asked), world=world)
    keys = {key for key, _ in labels}
    return lambda there: sum(label in labels for label in there.own_labels) == len(keys)


def _places_named(name: str, world: str, sources: Sequence[Source]) -> list[Source]:
    """A source's own name outranks a folder's, and that a pattern."""
    try:
        file, found = find_named(name, world, sources)
        is_file = file and not any(name in (one.id, str(one.book_number)) or _is_session(one, name) for one in found)
        return [there for there in _everywhere(found) if not is_file or there.path == file]
    except VysolError as error:
        if error.problem is not NO_SUCH_SOURCE or not name.strip():
            raise
        for test in _wider(name):
            if places := list(filter(test, _everywhere(sources))):
                return places
        raise


def _is_session(source: Source, name: str) -> bool:
    return names_a_session(source.name) and f":{source.name}".endswith(f":{name}")


def _wider(name: str) -> Iterator[_Test]:
    whole, text = located(name), as_text(name)
    yield lambda there: there.path.is_relative_to(whole)
    yield lambda there: not text.startswith("/") and f"/{text.rstrip('/')}/" in as_text(there.path)
    if set(name) & set("*?["):
        for pattern in (as_text(whole), text, f"*/{text}", f"*/{text.rstrip('/')}/*"):
            yield partial(_matches, pattern)


def _matches(pattern: str, source: Source) -> bool:
    forms = product((as_text(source.path), source.name), (pattern, pattern.replace("**/", "")))
    return any(starmap(fnmatchcase, forms))

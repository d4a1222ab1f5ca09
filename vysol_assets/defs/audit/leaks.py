"""What must stay out of the logs, and where it was found."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from dagster import DagsterInstance

from vysol_assets.defs.audit.escapes import readings
from vysol_assets.defs.audit.phrases import shared_phrases
from vysol_assets.defs.audit.records import Where, read_records
from vysol_assets.defs.audit.windows import WINDOW, shared_windows

type _Secret = tuple[Literal["name", "text"], int]

# A noncharacter: no match runs from one passage into the next.
_BETWEEN = "\uffff"


@dataclass(frozen=True, slots=True, repr=False)
class Secrets:
    names: Collection[str] = ()  # file names, paths and titles
    texts: Iterable[str] = ()  # whole parsed texts, read once
    allowed: Collection[str] = ()  # world names


@dataclass(frozen=True, slots=True, order=True)
class Leak:
    """Safe to log: it points at the secret and does not quote it."""

    kind: Literal["name", "text"]
    index: int  # from 0, in the order of `Secrets.names` or `Secrets.texts`
    where: Where
    step_key: str  # empty for what belongs to the whole run
    run_id: str


def find_leaks(instance: DagsterInstance, run_ids: Sequence[str], secrets: Secrets) -> list[Leak]:
    """Searches the runs for each name, and for any 64 characters of each text, or all of a shorter one."""
    records = read_records(instance, run_ids, secrets.allowed)
    places = list(records.passages)
    logs = [
        _BETWEEN.join({reading for passage in records.passages[place] for reading in readings(passage)})
        for place in places
    ]
    phrases: dict[str, list[_Secret]] = {}
    for index, name in enumerate(secrets.names):
        phrases.setdefault(name.strip(), []).append(("name", index))

    def long_texts() -> Iterator[tuple[int, str]]:
        for index, text in enumerate(secrets.texts):
            # Stripping copies the text, so its beginning is asked first.
            if len(text[:4096].strip()) < WINDOW and len(stripped := text.strip()) < WINDOW:
                phrases.setdefault(stripped, []).append(("text", index))
            else:
                yield index, text

    text_hits = shared_windows(logs, long_texts())
    phrase_hits = [(phrase, places[log]) for phrase, log in shared_phrases(logs, phrases, secrets.allowed)]
    phrase_hits += [(each, place) for each in records.ids if each in phrases for place in records.ids[each]]

    leaks = {
        Leak("text", index, places[log].where, places[log].step_key, places[log].run_id) for index, log in text_hits
    }
    for phrase, place in phrase_hits:
        leaks.update(Leak(kind, index, place.where, place.step_key, place.run_id) for kind, index in phrases[phrase])
    return sorted(leaks)

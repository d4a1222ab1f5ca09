"""A world's own settings: the splitter that it has locked, and the graph settings that it remembers."""

import secrets
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from vysol_assets.catalog.connection import Catalog, Transaction
from vysol_assets.catalog.schema import attempts, watched, worlds
from vysol_assets.errors import Kind, Problem, VysolError, as_text
from vysol_assets.records import Grouping
from vysol_assets.settings.corrections import Corrections
from vysol_assets.settings.world import GraphChoice, SplitterChoice, SplitterSettings, check_world_name

SETTINGS_LOCKED = Problem(
    "settings_locked",
    "The splitter settings differ from those that the world locked at its first commit.",
    "Leave them out, or use another world.",
    Kind.INPUT,
)
NO_HOME = Problem(
    "no_such_home", "There is no VySol home in that folder.", "Set VYSOL_HOME, or ingest something first.", Kind.INPUT
)
NO_SUCH_WORLD = Problem(
    "no_such_world", "There is no such world.", "Check --world and VYSOL_HOME, or ingest something first.", Kind.INPUT
)
WORLD_NAME_TAKEN = Problem(
    "world_name_taken",
    "Another world's name differs only in case, and some disks cannot keep the two apart.",
    "Use that name, or a different one.",
    Kind.INPUT,
)


@dataclass(frozen=True, slots=True)
class World:
    name: str
    splitter: SplitterSettings | None = None
    splitter_version: int | None = None
    graph: GraphChoice = field(default_factory=GraphChoice)
    grouping: Grouping = field(default_factory=Grouping)
    embedder: str | None = None
    owner: str = ""
    generation: int = 0
    corrections: Corrections = field(default_factory=Corrections)
    to_import: bool = False
    ancestors: tuple[str, ...] = ()
    store_mark: str | None = None

    @property
    def is_paid(self) -> bool:
        """Whether its text goes to a model server."""
        return self.graph.extractor == "llm"

    def splitter_for(self, asked: SplitterChoice) -> SplitterSettings:
        """The settings to split with. Asking a world for other values than it has locked is refused."""
        if self.splitter is None:
            return asked.with_defaults()
        locked = self.splitter.model_dump()
        differing = {name: value for name, value in asked.given().items() if value != locked[name]}
        if not differing:
            return self.splitter
        detail = "; ".join(
            f"{name} is {locked[name] if locked[name] is not None else 'unset'} in world {self.name}, not {value}"
            for name, value in differing.items()
        )
        # A tokenizer may be named by a path, so only numbers go among the ids.
        both = {
            f"{side}_{name}": number
            for name, value in differing.items()
            for side, number in (("locked", locked[name]), ("asked", value))
            if isinstance(number, int)
        }
        raise VysolError(SETTINGS_LOCKED, detail, **both)


def find_world(db: Transaction, name: str) -> World | None:
    row = db.execute(sa.select(worlds).where(worlds.c.name == check_world_name(name))).first()
    if row is None:
        return None
    splitter = SplitterSettings(**row.splitter) if row.splitter else None
    graph, grouping = GraphChoice(**row.graph), Grouping(**row.grouping)
    state = row.embedder, row.owner, row.generation, Corrections(**row.corrections or {}), row.to_import
    return World(
        name, splitter, row.splitter_version, graph, grouping, *state, tuple(row.ancestors or ()), row.store_mark
    )


def read_world(catalog: Catalog, name: str) -> World:
    """The world, or a blank one if nothing was ever committed to it."""
    with catalog.read() as db:
        return find_world(db, name) or World(name)


def require_home(catalog: Catalog) -> None:
    if not catalog.exists:
        raise VysolError(NO_HOME, as_text(catalog.home.root))


def require_world(catalog: Catalog, name: str) -> World:
    """As `read_world`, but one that has no commit is refused: an empty answer would pass for a true one."""
    world = read_world(catalog, name)
    if not world.owner:
        require_home(catalog)
        known = ", ".join(world_names(catalog)) or "none yet"
        raise VysolError(NO_SUCH_WORLD, f"World {name} (worlds in {as_text(catalog.home.root)}: {known})", world=name)
    return world


def world_names(catalog: Catalog) -> list[str]:
    return [row.name for row in catalog.rows(sa.select(worlds.c.name).order_by(worlds.c.name))]


def check_name_is_free(catalog: Catalog, name: str) -> None:
    for other in world_names(catalog):
        if other != name and other.lower() == name.lower():
            raise VysolError(WORLD_NAME_TAKEN, f"World {other} exists", world=name)


def update_world(db: Transaction, name: str, **values: Any) -> None:
    """Create or change the world's row, and tell loaders in other processes to look again."""
    changed = db.execute(
        worlds.update().where(worlds.c.name == name).values(generation=worlds.c.generation + 1, **values)
    )
    if not changed.rowcount:
        blank = {"name": name, "graph": {}, "grouping": {}, "owner": secrets.token_hex(8), "generation": 1}
        db.execute(worlds.insert().values(blank | values))


def mark_store(db: Transaction, name: str, mark: str | None) -> None:
    db.execute(worlds.update().filter_by(name=name).values(store_mark=mark))


def used_world_names(catalog: Catalog) -> list[str]:
    """Worlds that have a commit, or only attempts or watched files so far."""
    with catalog.read() as db:
        return sorted(db.scalars(sa.union(*map(sa.select, (worlds.c.name, attempts.c.world, watched.c.world)))))


def generation_of(catalog: Catalog, name: str) -> int:
    """It rises whenever the world changes, and is 0 before its first commit."""
    rows = catalog.rows(sa.select(worlds.c.generation).filter_by(name=name))
    return int(rows[0].generation) if rows else 0


def owners(catalog: Catalog) -> set[str]:
    """The marks that this home's worlds put on their episodes."""
    return {row.owner for row in catalog.rows(sa.select(worlds.c.owner))}

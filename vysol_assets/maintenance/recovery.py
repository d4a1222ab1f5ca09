"""Saving what a lost or older catalog does not know: its files are moved aside, and their text is written out."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import World, owners, read_world
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.wanted import Wanted
from vysol_assets.graph.writer import Writer
from vysol_assets.registry.groups import world_group
from vysol_assets.settings.home import Home
from vysol_assets.world.files import stored_files, unknown_files


def recover_unknown(catalog: Catalog, world: str) -> Path | None:
    """Returns the folder with the text, if the world had any file that the catalog does not know."""
    with catalog.alone_in(world):
        names = unknown_files(catalog, world)
        if names and not read_world(catalog, world).owner:
            _clear_group(catalog, world)
        return _save(catalog.home, _new_folder(catalog.home), world, names) if names else None


def recover_all(home: Home) -> dict[str, Path]:
    """For a home with no catalog, which is then empty. Returns each world's folder of text."""
    folder, saved = _new_folder(home), {}
    folder.mkdir(parents=True, exist_ok=True)
    if home.graph.exists():  # its episodes would stand in the way of the same text's, in a new catalog
        home.graph.rename(folder / home.graph.name)
    for world in home.stored_worlds():
        saved[world] = _save(home, folder, world, stored_files(home.world(world)))
        home.world(world).rename(saved[world].with_name("rest"))
    return saved


def _clear_group(catalog: Catalog, name: str) -> None:
    """A world that the catalog never knew has episodes under a mark that is lost. On a server they may be another's."""
    if catalog.home.graph_url or not catalog.home.graph.exists():
        return
    group = world_group(World(name, graph=catalog.home.config().world(name).graph))
    known = list(owners(catalog))
    query = """MATCH (p:Episodic {group_id: $group}) WHERE p.vysol_owner IS NOT NULL AND NOT p.vysol_owner IN $owners
        RETURN p.uuid AS uuid, p.vysol_owner AS owner LIMIT 50"""
    with open_store(catalog.home) as store:
        while rows := store.read(group, query, owners=known):
            owner = rows[0]["owner"]
            Writer(store, group, owner, Wanted()).withdraw([row["uuid"] for row in rows if row["owner"] == owner])


def _new_folder(home: Home) -> Path:
    return home.recovered / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}"


def _save(home: Home, folder: Path, world: str, names: Iterable[str]) -> Path:
    """The text is written before its file is moved, so that running this again makes up for a kill."""
    target = folder / "worlds" / world
    (target / "text").mkdir(parents=True, exist_ok=True)
    for name in sorted(names):
        if name.startswith("chunks/"):
            with suppress(pa.ArrowInvalid):  # of one that is cut short, only the file itself can be kept
                _write_texts(home.world(world) / name, target / "text")
        (target / name).parent.mkdir(exist_ok=True)
        (home.world(world) / name).rename(target / name)
    return target / "text"


def _write_texts(parquet: Path, folder: Path) -> None:
    written: dict[str, Path] = {}
    with pq.ParquetFile(parquet) as file:
        for batch in file.iter_batches(256, columns=["revision", "key", "chunk_text"]):
            for revision, key, text in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                if revision not in written:
                    words = re.sub(r"[^\w-]+", "_", key.rpartition(":")[0].partition(":")[2]).encode()[:100]
                    written[revision] = folder / f"{revision}-{words.decode(errors='ignore')}.md"
                with written[revision].open("ab") as saved:
                    saved.write(text.encode())

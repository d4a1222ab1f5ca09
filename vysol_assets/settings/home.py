"""Where everything is kept."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vysol_assets.locations import located
from vysol_assets.settings.config import Config, read_config
from vysol_assets.settings.environment import Environment, server_variables
from vysol_assets.settings.llm import ServerSettings
from vysol_assets.settings.world import Folder, check_world_name

_SEGMENT = re.compile(r"(a[0-9]{6,}-[0-9a-f]{8}[.0-9a-f]*|s[0-9a-f]{16})\.parquet")
MARK = ".vysol-home"
STORES = (
    "attempts",
    "catalog.on-server",
    "catalog.sqlite",
    "component.json",
    "dagster",
    "graph",
    "locks",
    "recovered",
    "worlds",
)
USERS_OWN = ("inbox", "vysol.toml")
# A home of format 1 has no mark until it is opened, and a copy of any home may have lost it.
_SIGNS = (MARK, "catalog.on-server", "graph/users.lock")


_PACKAGE = Path(__file__).parents[1]


def is_home(folder: Path) -> bool:
    def holds(name: str) -> bool:
        return os.path.exists(os.path.join(folder, name))

    has_catalog = holds("catalog.sqlite") and (holds("worlds") or holds("attempts"))
    return has_catalog or any(map(holds, _SIGNS)) or (holds("locks") and any(folder.glob("locks/*-*.queue")))


def is_store(name: str) -> bool:
    """Whether what has this name in a home is VySol's own, and so never a source."""
    return name in STORES or name.startswith(("catalog.sqlite", "vysol.toml", "component.json"))


@dataclass(frozen=True, slots=True)
class Home:
    """The folder named by VYSOL_HOME, and the servers that may stand in for its embedded stores."""

    root: Path
    catalog_url: str | None = field(default=None, repr=False)
    graph_url: str | None = field(default=None, repr=False)
    broker_url: str | None = field(default=None, repr=False)
    server: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)  # outranks VYSOL_LLM_<NAME>

    @classmethod
    def from_environment(cls, root: str | os.PathLike[str] | None = None) -> "Home":
        """`root` stands in for VYSOL_HOME."""
        given = Environment()
        folder = Path((given.home or "data") if root is None else root).expanduser().resolve()
        return cls(folder, given.catalog_url, given.graph_url, given.broker_url)

    def config(self) -> Config:
        return read_config(self.root / "vysol.toml", self.recorded_worlds)

    def llm(self, max_calls: int | None = None) -> ServerSettings:
        """vysol.toml's settings under the environment's, with one run's own limit on calls."""
        limit = {} if max_calls is None else {"max_calls": max_calls}
        return ServerSettings(**{**self.config().llm.given(), **server_variables(), **self.server, **limit})

    def folders(self, world: str) -> dict[Path, dict[str, str]]:
        """A world's folders, resolved, with their labels. A relative one lies under the home, as vysol.toml does."""
        listed = (Folder(path=each) if isinstance(each, str) else each for each in self.config().world(world).folders)
        return {located(each.path, self.root): each.labels for each in listed}

    def world(self, name: str) -> Path:
        return self.worlds / check_world_name(name)

    def stored_worlds(self) -> list[str]:
        """Those that have files of chunks, whatever the catalog says."""
        folders = (folder for folder in self.worlds.glob("*/chunks") if folder.is_dir())
        return sorted(each.parent.name for each in folders if any(_SEGMENT.match(file.name) for file in each.iterdir()))

    @property
    def worlds(self) -> Path:
        return self.root / "worlds"

    @property
    def recorded_worlds(self) -> Path:
        """The worlds of the component that last ran here. Not in the catalog: settings are read before it opens."""
        return self.root / "component.json"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def attempts(self) -> Path:
        return self.root / "attempts"

    @property
    def catalog(self) -> Path:
        return self.root / "catalog.sqlite"

    @property
    def catalog_sign(self) -> Path:
        """There in place of `catalog`, if the catalog is on a server."""
        return self.root / "catalog.on-server"

    @property
    def graph(self) -> Path:
        return self.root / "graph"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"

    @property
    def locks(self) -> Path:
        return self.root / "locks"

    @property
    def recovered(self) -> Path:
        return self.root / "recovered"


def bundled(name: str) -> Path:
    packed = _PACKAGE / "bundled" / name
    return packed if packed.exists() else _PACKAGE.parent / name

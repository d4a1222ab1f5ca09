"""A home's attempts, as its own Dagster instance knows them."""

from collections.abc import Collection
from dataclasses import dataclass

from vysol_assets.defs.names import Names
from vysol_assets.runtime.instance import live_attempts, open_instance
from vysol_assets.settings.home import Home


@dataclass(frozen=True, slots=True)
class Partitions:
    home: Home

    def live(self) -> set[str]:
        return live_attempts(self.home)

    def unregister(self, attempts: Collection[str]) -> None:
        if attempts and self.home.dagster.exists():
            with open_instance(self.home) as instance:
                for key in attempts:
                    instance.delete_dynamic_partition(Names().partitions, key)

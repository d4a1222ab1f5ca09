"""One asset before VySol's, and one after them."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlretrieve

import dagster as dg

from vysol_assets.definitions import VysolHome

DOWNLOADS = Path(__file__).parents[2] / "downloads"


class Addresses(dg.Config):
    urls: list[str]


@dg.asset
def downloaded_specs(config: Addresses) -> dg.MaterializeResult[None]:
    """The files in the folder that the world watches."""
    DOWNLOADS.mkdir(exist_ok=True)
    for url in config.urls:
        file = DOWNLOADS / Path(urlsplit(url).path).name
        unfinished = file.with_name(f"{file.name}.part")  # the sensor passes over such a name
        urlretrieve(url, unfinished)
        unfinished.replace(file)
    return dg.MaterializeResult(metadata={"files": len(config.urls)})


@dg.asset(
    deps=[dg.AssetKey(["specs", "committed_world"])], automation_condition=dg.AutomationCondition.any_deps_updated()
)
def spec_report(specs_vysol_home: VysolHome) -> dg.MaterializeResult[None]:
    """The size of the world, counted again after each commit."""
    with specs_vysol_home.connect("specs") as db:
        ((sources, characters),) = db.sql("SELECT count(*), sum(length) FROM sources").fetchall()
    return dg.MaterializeResult(metadata={"sources": sources, "characters": characters})

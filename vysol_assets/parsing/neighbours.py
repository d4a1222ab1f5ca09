"""Reading all that the files around a file say of it, once, so that parsing needs nothing but its copy."""

from dataclasses import asdict
from pathlib import Path

from vysol_assets.parsing.sidecar import is_sidecar, read_sidecars
from vysol_assets.parsing.transcripts.files import survey_sessions
from vysol_assets.records import Neighbours


def survey(origin: Path) -> Neighbours:
    if is_sidecar(origin):
        return Neighbours()
    grouping, time = read_sidecars(origin)
    filing = {name: value for name, value in asdict(grouping).items() if value}
    return survey_sessions(origin)._replace(grouping=filing or None, time=time.isoformat() if time else "")

"""Files that programs keep beside their sessions. They are no sources, and must not fail the ingest of a folder."""

import re
from pathlib import Path

from vysol_assets.parsing.transcripts import helldiver
from vysol_assets.parsing.transcripts.fields import UUID

_INDEX = re.compile(
    r"sessions?\.json|sessions-index\.json|(?:history|session_index)\.jsonl"
    r"|agent-.+\.meta\.json|.+\.trajectory(?:\.jsonl|-path\.json)"
)
_DRAFT = re.compile(r".+_raw\.txt|narrative\.txt|refinement_context\.txt")
_EXPORTED = re.compile(r"chat\.html|.+\.(?:png|jpe?g|gif|webp|heic|svg|wav|mp3|m4a|mp4|webm|dat)", re.IGNORECASE)
_OF_AN_EXPORT = "It belongs to a chat export, whose conversations are in another file."


def companion(origin: Path) -> str | None:
    """Why a file is passed over whatever it holds, if it is."""
    name, folder = origin.name, origin.parent
    if name.startswith("sessions.json."):
        return "It is a copy of an index of sessions."
    if _DRAFT.fullmatch(name) and (
        helldiver.session_folder(origin) or any((folder / report).is_file() for report in helldiver.ROLES)
    ):
        return "It is a draft or summary, which repeats the research reports."
    if name == "refinement_context.json" and any(folder.glob(f"*/{helldiver.REFINEMENT}")):
        return "It repeats the session's distilled refinement."
    if folder.name == "tool-results" and UUID.fullmatch(folder.parent.name):
        return "It is the output of a session's tool call."
    return _OF_AN_EXPORT if _EXPORTED.fullmatch(name) and lies_in_export(origin) else None


def json_companion(origin: Path, in_export: bool) -> str | None:
    """Why a JSON file that holds no conversation is passed over, if it is no mistake."""
    if _INDEX.fullmatch(origin.name):
        return "It is an index or the state of a session, not a transcript."
    return _OF_AN_EXPORT if not origin.name.startswith("conversations") and in_export else None


def lies_in_export(origin: Path) -> bool:
    """The account's file tells an unpacked export from a folder into which its conversations were copied."""
    return any(
        any((folder / name).is_file() for name in ("conversations.json", "conversations-000.json"))
        and any((folder / name).is_file() for name in ("user.json", "users.json", "chat.html", "export_manifest.json"))
        for folder in origin.parents[:3]
    )

"""The files that tools and exports leave beside their conversations, and why each is passed over."""

import os
import re
from collections.abc import Callable, Collection
from functools import lru_cache
from pathlib import Path, PurePath

from vysol_assets.parsing.fields import UUID
from vysol_assets.records import Neighbours
from vysol_assets.transcripts import databases, helldiver, opencode

_INDEX = re.compile(
    r"sessions?\.json|sessions-index\.json|(?:history|session_index)\.jsonl|custom-title\.json"
    r"|agent-.+\.meta\.json|.+\.trajectory(?:\.jsonl|-path\.json)"
)
_DRAFT = re.compile(r".+_raw\.txt|narrative\.txt|refinement_context\.txt")
_EXPORTED = re.compile(r"chat\.html|.+\.(?:png|jpe?g|gif|webp|heic|svg|wav|mp3|m4a|mp4|webm|dat)", re.IGNORECASE)
_MEDIA = re.compile(
    r".+\.(?:png|jpe?g|gif|webp|heic|wav|mp3|m4a|aac|ogg|opus|mp4|mov|3gp|webm|tgs|was|vcf)", re.IGNORECASE
)
_OF_TELEGRAM = re.compile(
    r"photos|files|stickers|video_files|voice_messages|round_video_messages|profile_pictures|contacts"
)
_OF_WHATSAPP = re.compile(r"[A-Z]{3}-\d{8}-WA\d+\.\w+|\d{8}-[A-Z]+-\d{4}-[\d-]+\.\w+")
_CHAT = re.compile(r"_chat\.txt|.*WhatsApp.*\.txt")
_HOMES = {".claude", ".codex", ".gemini", ".openclaw", ".clawdbot"}
_SESSION = re.compile(
    rf"(?:rollout-.+|{UUID.pattern}(?:-topic-.+)?|agent-[0-9a-f]+)\.jsonl.*|session-\d{{4}}-.+\.jsonl?"
    r"|opencode.*\.db|openclaw-agent\.sqlite"
)
# Folders that only a tool makes, by the names that they hold.
_LAYOUTS = (
    {"users.json", "channels.json"},
    {"session", "message", "part"},
    {"sessions", "agent"},
    {"chats", "logs.json"},
)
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
    if databases.is_log(origin):
        return "It is the log of a database, and is read with that."
    if name.startswith(("msg_", "prt_")) and opencode.is_piece(origin):
        return "It is a piece of a session, and is read with that."
    if _EXPORTED.fullmatch(name) and lies_in_export(origin):
        return _OF_AN_EXPORT
    return _by_layout(origin, os.path.isfile, lambda: _has_chat(folder, folder.stat().st_mtime_ns))


def packed_companions(paths: Collection[PurePath]) -> dict[PurePath, str]:
    """Those among the files of an archive."""
    present, has_chat = set(paths), any(_CHAT.fullmatch(path.name) for path in paths)
    return {path: reason for path in paths if (reason := _by_layout(path, present.__contains__, lambda: has_chat))}


def json_companion(origin: Path, neighbours: Neighbours) -> str | None:
    """Why a JSON file that holds no conversation is passed over, if it is no mistake."""
    if _INDEX.fullmatch(origin.name):
        return "It is an index or the state of a session, not a transcript."
    if origin.name.startswith("conversations"):
        return None
    if neighbours.in_export:
        return _OF_AN_EXPORT
    is_among = neighbours.among_sessions or lies_among_sessions(origin)
    return "It lies among a tool's sessions, and holds no conversation." if is_among else None


def is_session_name(origin: Path) -> bool:
    """Whether damage to the file would be a loss, wherever it lies."""
    return not _INDEX.fullmatch(origin.name) and (
        origin.suffix != ".json" or _SESSION.fullmatch(origin.name) is not None
    )


def lies_in_export(origin: Path) -> bool:
    """The account's file tells an unpacked export from a folder into which its conversations were copied."""
    return any(
        any((folder / name).is_file() for name in ("conversations.json", "conversations-000.json"))
        and any((folder / name).is_file() for name in ("user.json", "users.json", "chat.html", "export_manifest.json"))
        for folder in origin.parents[:3]
    )


def lies_among_sessions(origin: Path) -> bool:
    """It decides only between a notice and an error, so it is asked when needed and not kept."""
    if not _HOMES.isdisjoint(origin.parent.parts):
        return True
    for height, folder in enumerate(origin.parents[:6]):
        if UUID.fullmatch(folder.name) and (folder.with_suffix(".jsonl").is_file() or (folder / "subagents").is_dir()):
            return True
        sessions, is_tools = _look_into(folder) if height < 3 else (set(), False)
        beside = sessions - {origin.name} if height == 0 else set()
        if is_tools or beside or (height == 0 and _look_into(folder / "chats")[0]):
            return True
    return False


def _look_into(folder: Path) -> tuple[set[str], bool]:
    try:
        return _listed(folder, folder.stat().st_mtime_ns)
    except OSError:
        return set(), False


@lru_cache(maxsize=64)
def _listed(folder: Path, modified: int) -> tuple[set[str], bool]:
    """Two of the sessions that it holds, and whether it is a tool's own."""
    names = set(os.listdir(folder))
    return set(sorted(filter(_SESSION.fullmatch, names))[:2]), any(layout <= names for layout in _LAYOUTS)


@lru_cache(maxsize=64)
def _has_chat(folder: Path, modified: int) -> bool:
    """Asked for each of an export's thousands of pictures."""
    return any(map(_CHAT.fullmatch, os.listdir(folder)))


def _lies_under(origin: PurePath, name: str) -> PurePath | None:
    """The folder of the Claude Code session in whose subfolder of that name the file lies."""
    above = origin.parents if name in origin.parts else ()
    return next((folder.parent for folder in above if folder.name == name and UUID.fullmatch(folder.parent.name)), None)


def _by_layout(path: PurePath, exists: Callable[[PurePath], bool], has_chat: Callable[[], bool]) -> str | None:
    if _lies_under(path, "tool-results"):
        return "It is the output of a session's tool call."
    if (session := _lies_under(path, "workflows")) and exists(session.with_suffix(".jsonl")):
        return "It is the script or state of a session's workflow."
    if not _MEDIA.fullmatch(path.name):
        return None
    if _OF_TELEGRAM.fullmatch(path.parent.name) and any(exists(up / "result.json") for up in path.parents[1:4]):
        return _OF_AN_EXPORT
    return _OF_AN_EXPORT if _OF_WHATSAPP.fullmatch(path.name) and has_chat() else None

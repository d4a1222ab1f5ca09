"""Finding well-known keys, tokens and passwords in text. Nothing is sent anywhere to verify them.

Kingfisher takes some seconds to compile its rules, once, and keeps them in the user's cache folder or in
KF_RULE_CACHE_DIR.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


_BASE64 = "[A-Za-z0-9+/=]"
_KEY_LINES = rf"(?:[^A-Za-z]{{1,32}}?{_BASE64}{{20,}}+)++"
_IN_BLOCK = r"(?s:(?!-----).){0,20000}"
_AWS_SECRET = r"(?<![A-Za-z0-9/+])(?=[a-z0-9/+]{0,39}[A-Z])(?P<secret>[A-Za-z0-9/+]{40})(?![A-Za-z0-9/+=])"


def _opening(prefix: str) -> str:
    """A prefix that is no word's end. It stands before the look back, as a literal start is searched for fast."""
    return rf"{prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=%[0-9A-F]{{2}}{prefix}))"


# Kingfisher looks for credentials that work, so it passes over one of a new length, a cut one, half of a pair, and
# those of no known provider. These close that gap for the commonest kinds.
_RULES = tuple(
    (kind, re.compile(pattern, re.ASCII))
    for kind, pattern in (
        ("anthropic-key", _opening("sk-ant-") + r"[\w-]{20,}"),
        ("openai-key", _opening("sk-") + r"(?:(?:proj|svcacct|admin)-[\w-]{16}|[A-Za-z0-9]{20})[\w-]*"),
        ("github-token", _opening("gh") + r"[pousr]_[A-Za-z0-9]{20,}"),
        ("github-token", r"github_pat_[A-Za-z0-9]{20}\w*"),
        ("aws-key", _opening("A[KS]IA") + r"[A-Z0-9]{16}\b"),
        ("aws-key", _opening("A[KS]IA") + rf"[A-Z0-9]{{16}}\b(?s:.{{1,120}}?){_AWS_SECRET}"),
        ("aws-key", rf"ecret(?i:[ _-]?access[ _-]?key(?: is)?)\W{{1,12}}?{_AWS_SECRET}"),
        ("aws-key", rf"SECRET_ACCESS_KEY\W{{1,12}}?{_AWS_SECRET}"),
        ("google-key", _opening("AIza") + r"[\w-]{30,}"),
        ("google-key", r"GOCSPX-[\w-]{20,}"),
        ("google-token", r"ya29\.[\w.-]{20,}(?<!\.)"),
        ("slack-token", _opening("xox") + r"[a-z]-[0-9]+-[A-Za-z0-9-]{10,}"),
        ("stripe-key", _opening("[sr]k_") + r"(?:live|test)_[A-Za-z0-9]{16,}"),
        ("stripe-key", r"whsec_[A-Za-z0-9+/]{24,}=*"),
        ("huggingface-token", _opening("hf_") + r"[A-Za-z0-9]{30,}"),
        ("jwt", _opening("eyJ") + r"[\w-]{10,2000}+\.ey[\w-]{8,}+\.[\w-]*"),
        *(  # but no words, such as YOUR_ACCESS_TOKEN
            ("bearer-token", rf"{word} +(?P<secret>(?=[\w.~+/-]*[0-9]|[A-Za-z]{{24}})[\w.~+/-]{{16,}}(?<!\.)=*)")
            for word in ("earer(?<=[Bb]earer)", "BEARER")
        ),
        ("basic-password", rf"uthorization\W{{1,6}}Basic (?P<secret>{_BASE64}{{12,}})"),
        (  # but no port, no variable or mask in a password's place, and no image's tag before its digest
            "url-password",
            r"://[^\s:/?#\[]{0,256}+:(?![0-9]{1,5}[/?#,)\]']|\$[A-Z_]+@|\$?[{<\[]|\*+@)"
            r"(?P<secret>[^\s@\"<>`]{1,256}+(?:@[^\s@/\"<>`,]{0,64}+(?=@)){0,8}+)(?<!/)@(?!sha256:)\S",
        ),
        (
            "environment-secret",
            r"(?:API_KEY|SECRET(?:_KEY)?|TOKEN|PASSWORD)=[\"']?(?P<secret>(?=[\w+/-]*[0-9])[\w+/-]{16,}+=*)(?!\()",
        ),
        (  # a whole block, or the start of one
            "private-key",
            r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----"
            rf"(?:(?={_IN_BLOCK}?{_BASE64}{{16}}){_IN_BLOCK}+-----END [A-Z0-9 ]{{1,60}}-----|{_KEY_LINES})",
        ),
    )
)
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINES_BACKWARDS = re.compile(rf"(?:\s+{_BASE64}{{1,19}}(?=\s))?{_KEY_LINES}")
_LONGEST_KEY = 20_000

_ESCAPE = re.compile(r"\\(?:[nrt]|u001b\[[0-9;]*m)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PUNCTUATION = bytes.maketrans(b"()[]{}<>,!?*&|", b" " * 14)
_HASH_OR_UUID = re.compile(r"[0-9a-fA-F-]+")
_CALLED_SECRET = re.compile(r"key|token|secret|passw|auth", re.IGNORECASE)
_CALLED_HASH = re.compile(r"(?:sha[0-9]{1,3}|md5)\W{1,4}$", re.IGNORECASE)
_PUBLIC_KINDS = ("-id", "-pub-key", "-public-key")
_REPLACED_KINDS = ("generic-credential-uri", "private-key")  # ours take no placeholder or prose for one


def find_secrets(text: str) -> list[Secret]:
    """In order. Those that overlap are one, of the first one's kind."""
    for escape in (_ESCAPE, _COLOUR):  # each ends in a letter, which would hide where a key begins
        text = escape.sub(lambda found: " " * len(found[0]), text)
    found: list[Secret] = []
    for secret in sorted((*_by_own_rules(text), *_by_kingfisher(text)), key=lambda secret: secret.start):
        if found and secret.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(found[-1].end, secret.end))
        else:
            found.append(secret)
    return found


def _by_own_rules(text: str) -> Iterator[Secret]:
    for kind, rule in _RULES:
        for match in rule.finditer(text):
            yield Secret(*match.span(match.lastgroup or 0), kind)
    reached = 0
    for end in _KEY_END.finditer(text):  # of a block whose start was cut off
        if lines := _KEY_LINES_BACKWARDS.match(text[max(reached, end.start() - _LONGEST_KEY) : end.start()][::-1]):
            yield Secret(end.start() - lines.end(), end.end(), "private-key")
        reached = end.end()


def _by_kingfisher(text: str) -> Iterator[Secret]:
    # A byte a character, so that its offsets are ours. With NULs it would take the text for UTF-16.
    code = text.encode("ascii", "replace").replace(b"\0", b" ")
    # Its rules are for code, where a quote or a space ends a key. In prose, punctuation does too.
    prose = (code.translate(_PUNCTUATION) + b" ").replace(b". ", b"  ").replace(b".\n", b" \n")
    for finding in (*_scanner().scan(code), *_scanner().scan(prose)):
        kind = re.sub(r"^.*?[./](?:secrets/)?|\.[0-9]+$", "", finding.rule_id)
        start, end = finding.location["start_offset"], min(finding.location["end_offset"], len(text))
        if finding.visible and not (
            kind.endswith(_PUBLIC_KINDS) or kind in _REPLACED_KINDS or _is_id(text, start, end)
        ):
            yield Secret(start, end, kind)


def _is_id(text: str, start: int, end: int) -> bool:
    """Some rules take any hash or UUID that follows a provider's name."""
    before = text[max(0, start - 40) : start]
    return bool(
        _CALLED_HASH.search(before) or (_HASH_OR_UUID.fullmatch(text, start, end) and not _CALLED_SECRET.search(before))
    )


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)

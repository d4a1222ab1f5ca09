"""The words that a reader would read, with no code, addresses or markup, and English's closed classes of them."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

from vysol_assets.splitting.sentences import CHAT_STAMP

HIDDEN = "\x00"  # stands for code or an address that is part of a sentence

_FENCE = re.compile(r"(?:^[ \t>]*+|(?<=[-*.:] ))(?P<mark>`{3,}+|~{3,}+)(?P<info>[^`\n]{0,200}+)$", re.MULTILINE)
_BLANK_AFTER = re.compile(r"\n[ \t>\r]*(?:\n|\Z)")
_TURN = re.compile(f"^{CHAT_STAMP.pattern}", re.MULTILINE)
_MARKUP = re.compile(
    rf"{CHAT_STAMP.pattern}|\]\([^()\s]{{0,500}}(?:\([^()\s]{{0,100}}\)[^()\s]{{0,200}})?(?: \"[^\"\n]{{0,200}}\")?\)"
    r"|\]\[[^\]\n]{0,100}\]|</?[a-z][^<>\n]{0,300}>|&#?\w{2,8};|^ {0,3}\[[^\]\n]{1,100}\]: +\S*[/#]\S*",
    re.MULTILINE,
)
_CODE = re.compile(
    r"(``?)(?:(?![,.!?]' )[^`\n]){1,200}+\1"  # but not `old quotations,' which also open with a backtick
    r"|\b(?:https?://|www\.)\S+|(?<![\w.])[\w.]{1,64}@\w[\w.]+"
)
_CODE_SIGNS = re.compile(r"[{}=<>\\]|::|\w\(|\w_\w|\": ")

_PART = r"[\p{Lu}\p{Ll}\p{Lt}\p{N}][\p{Lu}\p{Ll}\p{Lt}\p{N}\p{M}\xad]*+"
_CLITIC = r"['’](?i:s|ll|d|ve|re|m)(?![\p{L}\p{N}])"
_JOINT = "|".join(
    (
        rf"(?!{_CLITIC})['’]|[_&]|::",  # O'Brien, AT&T
        r"\.(?!\p{Lu}\p{Ll})|(?<=\p{Lu}{2})\.",  # Node.js, but not two sentences that lack their space
        r"-(?:upon|on|de|en|sur|la|le)-(?=\p{Lu})",
        r"(?<!\b(?![ae]l-)\p{Ll}{1,20})-(?!\p{Ll})",  # Jean-Luc and al-Hakim, but not non-English
        r"(?<=\b\p{Lu}\p{Ll}{1,3})-(?!like|made|born|led|era|only|wide|free|side)(?=\p{Ll}{2,4}\b)",  # Ki-moon
    )
)
_WORD = regex.compile(
    "|".join(
        (
            r"(?:\p{Lu}\.){2,}+",
            rf"{_PART}(?:(?:{_JOINT}){_PART})*+(?:(?<=\b\p{{Lu}})(?:\+\+|\#))?",
            _CLITIC,
            r"[\p{Lo}\p{Lm}\p{M}]+|\x00+",
            r"\](?=\s*\[)",  # two links in a row are two names
            r"[^\s*_#>\[\]\p{Cf}]",
        )
    )
)


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


TITLES = word_set(
    "Mr Mrs Ms Mx Dr Prof St Ste Mt Ft Mme Mlle Messrs Rev Fr Hon Capt Col Gen Lt Sgt Cpl Maj Adm Cmdr Gov Sen Rep "
    "Pres Supt Insp Det Sra Srta"
)

NEVER_NAMES = word_set(
    "a after also an and as at because before but by did do for from he her here his how however i if in it its let "
    "my no not now oh on our she since so that the their then there these they this those to we what when where "
    "which while who why with yes yet you your "
    "o ah alas am are is was were be been has have had does can could shall should would must might me him them us "
    "of or nor about into over under between through without against until unless although though whether whose "
    "whom each every all any some both meanwhile dear poor hi hello hey thanks ok okay please thou thee thy thine "
    "ye tis twas user assistant chapter monday tuesday wednesday thursday friday saturday sunday january february "
    "september october november december"
)

# Words in capitals: those that are names though they spell a common word, and those that are only loud.
ACRONYMS = word_set("US IT WHO")
SHOUTED = word_set("MAY REQUIRED RECOMMENDED OPTIONAL NOTE TODO")

NUMBERED = word_set(
    "Section Sections Appendix Figure Table Part Volume Letter Step Page Example March April May June July August"
)
PERSONAL = word_set("Mr Mrs Ms Mx Dr Prof Mme Mlle Miss Sir Madame Aunt Uncle")
RANKS = word_set(
    "Captain Professor Doctor King Queen Prince Princess Lord Lady General Colonel Major Sergeant Admiral President "
    "Senator Judge Inspector Father Brother Sister Saint Count Countess Duke Duchess Baron Emperor Lake Mount Cape Port"
)
POSTS = word_set("Director Head Chief Chair Chairman Manager Founder Owner Editor Member Version")
ROLES = word_set("System Tool Human Developer Function AI")
IMPERATIVES = word_set(
    "Add Ask Bring Build Call Check Choose Come Compare Configure Contact Create Deploy Disable Download Email Enable "
    "Enter Find Follow Get Give Help Import Include Install Invite Join Keep Launch Leave Look Make Meet Message Move "
    "Pay Read Remember Remind Remove Replace Restart Run See Select Send Set Show Start Stop Take Tell Thank Try "
    "Update Upgrade Use Using Visit Watch Write"
)
SPEECH = word_set("said says asked replied answered cried exclaimed whispered shouted remarked")

# Lower-case words that may stand inside a name, and those that title case leaves small.
PARTICLES = word_set("de del della di da du des la le van von der den ter bin ibn al el")
LINKS = PARTICLES | word_set("of the and for upon & 's ’s")
MINOR = LINKS | word_set("a an in on to at by or with from vs")


class Word(NamedTuple):
    """A word or a punctuation mark. A title or an initial includes its full stop."""

    start: int
    end: int
    text: str


def readable(text: str) -> str:
    """The text at the same offsets, with code blocks and markup blanked, and inline code and addresses `HIDDEN`."""
    parts, done = [], 0
    # A fence that a speaker leaves open ends with the turn.
    for turn_start, turn_end in pairwise([0, *(turn.start() for turn in _TURN.finditer(text)), len(text)]):
        for start, end in _code_blocks(text[turn_start:turn_end]):
            parts += [text[done : turn_start + start], " " * (end - start)]
            done = turn_start + end
    text = "".join([*parts, text[done:]])
    text = _MARKUP.sub(
        lambda match: match[0][0].ljust(len(match[0])) if match[0][0] == "]" else " " * len(match[0]), text
    )
    return _CODE.sub(lambda match: HIDDEN * len(match[0]), text)


def _code_blocks(text: str) -> Iterator[tuple[int, int]]:
    """Fenced blocks. The text may be a slice of a document, and so may begin or end inside one."""
    fences = list(_FENCE.finditer(text))
    if fences and _closes_earlier_block(text, fences):
        yield 0, fences.pop(0).end()
    opening: re.Match[str] | None = None
    for fence in fences:
        bare = not fence["info"].strip()
        if opening and bare and fence["mark"].startswith(opening["mark"]):
            yield opening.start(), fence.end()
            opening = None
        elif not opening and not (fence["mark"][0] == "~" and _BLANK_AFTER.match(text, fence.end())):  # a scene break
            opening = fence
    if opening and (opening["mark"][0] == "`" or opening["info"].strip().isalnum()):
        yield opening.start(), len(text)


def _closes_earlier_block(text: str, fences: list[re.Match[str]]) -> bool:
    first = fences[0]
    if first["info"].strip() or first["mark"][0] == "~":
        return False
    if len(fences) > 1 and fences[1]["mark"] == first["mark"] and fences[1]["info"].strip():
        return True
    line_before = text[: first.start()].removesuffix("\n").rpartition("\n")[2].strip(" \t\r>")
    follows_code = first.start() == 0 or (line_before != "" and not line_before.endswith(":"))
    return follows_code and bool(_BLANK_AFTER.match(text, first.end()))


def words_of(text: str, start: int, end: int) -> list[Word]:
    """The words of one sentence of a `readable` text; none if it has no capital, or is unfenced code."""
    sentence = text[start:end]
    if sentence == sentence.lower():
        return []
    if len(_CODE_SIGNS.findall(sentence.replace("> ", " "))) > max(2, len(sentence.split()) / 4):
        return []
    words: list[Word] = []
    for match in _WORD.finditer(text, start, end):
        if match[0] == "." and words and words[-1].end == match.start() and match.end() < end:
            last = words[-1]
            if last.text[0].isupper() and (len(last.text) == 1 or last.text.title() in TITLES):
                words[-1] = Word(last.start, match.end(), f"{last.text}.")
                continue
        words.append(Word(match.start(), match.end(), unicodedata.normalize("NFC", match[0]).replace("\xad", "")))
    return words

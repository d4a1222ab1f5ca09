"""What every document parser hands back, and the rules that they share."""

import re
from collections import Counter
from collections.abc import Mapping

from vysol_assets.errors import VysolError
from vysol_assets.parsing.cleaning import clean_text
from vysol_assets.parsing.problems import EMPTY, SCANNED
from vysol_assets.records import Grouping, ParsedSource

# What programs write where the author gave no title.
_NO_TITLE = re.compile(
    r"\(?(?:untitled|unknown|unnamed|anonymous|unspecified|none|null|no title|title|(?:new |word )?document|slide"
    r"|powerpoint presentation)(?: document| page)?[\s\d-]*\)?"
    r"|microsoft \w+ - .*|about:blank|\w+://\S+|.*\.(?:docx?|pdf|rtf|txt|odt|dvi|tex|indd|qxd|x?html?|epub|md|pptx?|ps)",
    re.IGNORECASE,
)
_LONGEST_TITLE = 300


def titled(title: str | None) -> Grouping:
    """The grouping that a title in a file's metadata gives, if it is a real one."""
    title = " ".join(clean_text((title or "").replace("\0", ""))[0].split())
    is_real = len(title) <= _LONGEST_TITLE and any(map(str.isalnum, title)) and not _NO_TITLE.fullmatch(title)
    return Grouping(session=title) if is_real else Grouping()


def converted_source(
    markdown: str, source_type: str, title: str | None, omitted: Mapping[str, int], has_images: bool = False
) -> ParsedSource:
    """The source for a document that was converted to Markdown."""
    text, replaced = clean_text(markdown.replace("\r\n", "\n").replace("\r", "\n"))
    if not text.strip():
        raise VysolError(SCANNED if has_images else EMPTY)
    counts = dict(Counter(omitted) + Counter(replaced))
    return ParsedSource(text, source_type, "markdown", grouping=titled(title), omitted=counts)

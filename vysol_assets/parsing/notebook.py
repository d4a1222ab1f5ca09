"""Jupyter notebooks to Markdown: prose, code, and what the code printed."""

import json
import re

from vysol_assets.errors import VysolError
from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.document import Conversion, converted_source
from vysol_assets.parsing.fields import Record, listed, record, text
from vysol_assets.parsing.html.reader import page_markdown
from vysol_assets.parsing.markup import MarkdownWriter
from vysol_assets.parsing.problems import DAMAGED
from vysol_assets.records import ParsedSource

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_PLACEHOLDER = re.compile(r"<[\w. ]+(?: object| at 0x\w+|size [^<>]*)>")  # what stands for a picture or a widget


def read_notebook(data: bytes, conversion: Conversion) -> ParsedSource:
    try:
        notebook = record(json.loads(decode(data, conversion.settings.encoding or "utf-8").text, strict=False))
    except json.JSONDecodeError as error:
        raise VysolError(DAMAGED, f"Its JSON is not valid on line {error.lineno}") from None
    if "cells" not in notebook:
        raise VysolError(DAMAGED, "It is no notebook of format 4. Jupyter converts an older one when it saves it")
    about = record(notebook.get("metadata"))
    language = re.sub(r"[^\w+#-]", "", text(record(about.get("language_info")).get("name")))
    writer = MarkdownWriter()
    for cell in map(record, listed(notebook["cells"])):
        source = _joined(cell.get("source"))
        if cell.get("cell_type") == "markdown":
            writer.markdown(source.strip("\n"))
        else:
            writer.code(source, language if cell.get("cell_type") == "code" else "")
        for output in map(record, listed(cell.get("outputs"))):
            _write_output(output, writer, conversion)
    return converted_source(writer.text(), "notebook", text(about.get("title")), conversion)


def _write_output(output: Record, writer: MarkdownWriter, conversion: Conversion) -> None:
    shown = {kind: _joined(value) for kind, value in record(output.get("data")).items()}
    printed = _joined(output.get("text")) or shown.get("text/plain", "")
    if (value := record(output.get("data")).get("application/json")) is not None:
        printed = json.dumps(value, ensure_ascii=False)
    if "ename" in output:
        printed = f"{text(output['ename'])}: {text(output.get('evalue'))}"
    if any(kind.startswith("image/") for kind in shown):
        conversion.omitted["picture"] += 1
    page = shown.get("text/html", "").encode(errors="replace")
    if markdown := shown.get("text/markdown") or shown.get("text/latex") or page_markdown(page, conversion):
        writer.markdown(markdown)
    elif not _PLACEHOLDER.fullmatch(printed):
        lines = _COLOUR.sub("", printed).replace("\r\n", "\n").split("\n")
        writer.code("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines), "output")  # a bar's last state


def _joined(lines: object) -> str:
    return text(lines) or "".join(map(text, listed(lines)))

"""The ways in which a file can be unfit to read."""

from vysol_assets.errors import Kind, Problem


def _input(code: str, cause: str, remedy: str) -> Problem:
    return Problem(code, cause, remedy, Kind.INPUT)


MISSING = _input("missing_file", "The file does not exist.", "Check the path.")
UNREADABLE = _input("unreadable_file", "The file cannot be read.", "Check that it is a file and that you may read it.")
STILL_CHANGING = _input(
    "file_changing", "The file kept changing while it was read.", "Wait until it is saved, then run again."
)
EMPTY = _input("empty_file", "The file is empty: it holds no text.", "Leave it out.")
BINARY = _input(
    "binary_file",
    "The file holds binary data, not text.",
    "Convert it to text, or leave it out. If it is UTF-16, say so with --encoding.",
)
UNSUPPORTED = _input(
    "unsupported_type",
    "This type of file is not supported.",
    "Convert it to text, Markdown, HTML, PDF, EPUB, DOCX, PPTX or XLSX.",
)
SCANNED = _input(
    "scanned_file",
    "The file has only pictures, and no words were read in them.",
    "OCR reads the Latin, Chinese and Japanese scripts, unless ocr is false. For others, run an OCR program first.",
)
ENCRYPTED = _input("encrypted_file", "The file is encrypted.", "Save a copy with no password or DRM.")
DAMAGED = _input("damaged_file", "The file is damaged.", "Fetch or export it again.")
TOO_LARGE = _input("file_too_large", "The file is too large.", "Divide it, or raise the limit.")
AMBIGUOUS_ENCODING = _input("ambiguous_encoding", "The text's encoding is ambiguous.", "Name it with --encoding.")
WRONG_ENCODING = _input(
    "wrong_encoding",
    "The file has bytes that its encoding does not allow.",
    "Mend them, or name the right encoding with --encoding.",
)
UNMAPPED_FONTS = _input(
    "unmapped_fonts", "The file's fonts do not say which characters they draw.", "Run an OCR program on it first."
)

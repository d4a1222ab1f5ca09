"""Looking for text everywhere under a home, inside compressed files too."""

import pyarrow.parquet as pq


def holders(home, secret):
    """The files outside the inbox that hold the text, in any case."""
    found = []
    for path in home.root.rglob("*"):
        if path.is_file() and home.inbox not in path.parents:
            data = path.read_bytes()
            if path.suffix == ".parquet":
                data += str(pq.read_table(path).to_pylist()).encode()
            if secret.lower().encode() in data.lower():
                found.append(str(path.relative_to(home.root)))
    return found

"""What every process of the tests saves, with no change to what the product does, and the switch for long runs."""

import gc
import os
from functools import cache

KILLS = int(os.environ.get("VYSOL_TEST_KILLS", "8"))
LONG = KILLS >= 25


def economize():
    """Call it once the importing is done."""
    from httpx2._transports import default

    # Each client of a model server would read all the machine's certificates again.
    default.create_ssl_context = cache(default.create_ssl_context)
    gc.freeze()
    gc.set_threshold(20_000)

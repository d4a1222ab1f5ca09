"""What every process of the tests saves, with no change to what the product does, and the switch for long runs.

VYSOL_TEST_KILLS also scales the interrupts, full disks and stateful examples. From 25 up every step is hit, the race
with `gc` runs too, and the largest inputs have their full size.
"""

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

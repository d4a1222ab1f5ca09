"""`python -m vysol_assets` is the `vysol` command."""

import sys

from vysol_assets.cli.main import main

if __name__ == "__main__":
    sys.exit(main())

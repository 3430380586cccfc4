"""`python -m polynb` is the `poly` command."""

import sys

from polynb.cli import main

if __name__ == "__main__":
    sys.exit(main())

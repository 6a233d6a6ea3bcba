"""`python -m propagule` is the `propagule` command."""

import sys

from propagule.cli import main

if __name__ == "__main__":
    sys.exit(main())

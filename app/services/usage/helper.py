"""A second process, which puts half of the records into the index during a long read. `indexing.py` starts it."""

import os
import sys
from pathlib import Path

from ..context import Context
from .indexing import read_helpers_half, usage_harnesses, with_index


def main(parent: int) -> None:
    def stop_with_parent(_share: float) -> None:
        if os.getppid() != parent:
            sys.exit()

    context = Context.real(Path.cwd())
    with_index(context, lambda index: read_helpers_half(index, usage_harnesses(context), stop_with_parent))


if __name__ == "__main__":
    main(int(sys.argv[1]))

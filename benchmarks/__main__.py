"""Times twodials beside Claude Code and Codex, and prints a Markdown table. Run by `make benchmark`. Linux only."""

import argparse
import os
import platform
import random
import sys
from pathlib import Path

from benchmarks import auditing, chatting, commands, comparing, conversations, picking, saving, scale, usage
from benchmarks.bench import HEADER

GROUPS = {
    each.__name__.rpartition(".")[2]: each
    for each in (picking, commands, chatting, saving, scale, conversations, auditing, comparing, usage)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seed", type=int, help="for the generated inputs (default: new ones each time)")
    parser.add_argument("--models", type=Path, help="JSON Lines with `provider` and `id`, such as models.dev's")
    options = parser.parse_args()
    random.seed(options.seed)
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    missed = False
    for name in options.only:
        print(f"\n### {name.capitalize()}\n\n{HEADER}", flush=True)
        for row in GROUPS[name].run(options):
            print(row, flush=True)
            missed |= row.fails
    return missed


if __name__ == "__main__":
    sys.exit(main())

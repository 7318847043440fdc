"""The command line. Each command is loaded only when it is called, since scripts pay for every import."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ...catalog.errors import TwodialsError, UsageError
from .arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if "_ARGCOMPLETE" in os.environ:
        from .completion import complete

        complete(build_parser())
    gc.disable()  # imports make almost no garbage. Long-running commands turn it back on
    try:
        args = _parse(build_parser(words), words)
        status = import_module(f".commands.{args.command or 'screen'}", __package__).run(args)
        sys.stdout.flush()
        return status
    except TwodialsError as problem:
        from .output import print_notice

        print_notice(f"twodials: {problem}")
        return 2 if isinstance(problem, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 141
    except Exception as error:
        from ..storage.log import report_error
        from .output import print_notice

        print_notice(f"twodials: {report_error(error)}")
        return 1
    finally:
        gc.freeze()  # or Python walks every object once more as it exits


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Parses the arguments. For `run` and `explain`, those after `--` become `harness_args`."""
    if "--" in words:
        dashes = words.index("--")
        if {"run", "explain"} & set(words[:dashes]):
            args, _ = parser.parse_known_args(words[:dashes])
            if args.command in ("run", "explain"):
                return parser.parse_args(words[:dashes], argparse.Namespace(harness_args=words[dashes + 1 :]))
    return parser.parse_args(words, argparse.Namespace(harness_args=[]))

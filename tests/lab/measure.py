"""Compare `twodials explain`, `twodials agents` and receipts with what the real harnesses do. Run by `make measure`."""

import argparse
import sys
import tempfile
from collections import Counter

from tests.lab.cases import run_case, stored_cases, told
from tests.lab.loading import compare_loading
from tests.lab.mixes import agent_files, mixes
from tests.support.machine import Machine
from tests.support.mock import Mock

SURE_SHARE = 0.95


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="the cases whose id has one of these")
    parser.add_argument("--mixes", type=int, default=150, help="generated cases")
    parser.add_argument("--files", type=int, default=3000, help="generated subagent files")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.files:
        with tempfile.TemporaryDirectory() as scratch, Mock() as mock:
            machine, files = Machine(scratch), agent_files(args.files, args.seed)
            machine.install_harnesses(mock)
            differing = compare_loading(machine, files)
        for token, loads in differing.items():
            print("loads for Claude Code:" if loads else "loads only for us:", repr(files[token]))
        print(f"subagent files: {len(files) - len(differing)} of {len(files)} agree", flush=True)
    cases = [case for case in (*stored_cases(), *mixes(args.mixes, args.seed)) if case.can_run]
    return measure([case for case in cases if any(part in case.id for part in args.only)])


def measure(cases):
    """Prints the cases that are wrong or unsure, then the figures. Returns whether they fall short."""
    tallies, sure, chats = {}, [], Counter()
    for case in cases:
        sent, explanation = run_case(case, with_chat=True)
        chats[explanation["chat"].partition(":")[0]] += 1
        if explanation["chat"].startswith("WRONG"):
            print(f"{explanation['chat']}\n  {case}", flush=True)
        is_mix, is_right = case.id.startswith("mix"), sent == told(explanation)
        if explanation["sure"]:
            verdict = "right" if is_right else "WRONG AND SURE"
        else:
            verdict = "right, unsure" if is_right else "wrong, unsure"
        kind = f"{'mixes' if is_mix else 'stored'}, {'subagents' if case.subagent else 'chats'}"
        tallies.setdefault(kind, Counter())[verdict] += 1
        if is_mix and case.ordinary:
            sure.append(explanation["sure"])
        if verdict != "right":
            print(f"{verdict}: {case.id}: sent {sent}, told {told(explanation)} {explanation['doubts']}", flush=True)
        if not is_right:
            print(f"  {case}", flush=True)
    for kind, tally in tallies.items():
        print(f"{kind}: {dict(tally)}")
    print(f"a chat of ours in each set-up, composer and receipt: {dict(chats)}")
    share = sum(sure) / len(sure) if sure else 1
    print(f"ordinary mixes that are sure: {sum(sure)} of {len(sure)}, {share:.1%} (at least {SURE_SHARE:.0%})")
    return share < SURE_SHARE or any(key.startswith("WRONG") for tally in (*tallies.values(), chats) for key in +tally)


if __name__ == "__main__":
    sys.exit(main())

"""twodials name"""

import sys
from argparse import Namespace

from ....catalog.names import display_name
from ..output import print_json, print_result


def run(args: Namespace) -> int:
    ids: list[str] = []
    for given in args.ids:
        lines = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").splitlines() if given == "-" else [given]
        ids += filter(None, map(str.strip, lines))
    if args.json:
        print_json({"names": [{"id": model_id, "name": display_name(model_id)} for model_id in ids]})
    elif ids:
        print_result("\n".join(map(display_name, ids)))
    return 0

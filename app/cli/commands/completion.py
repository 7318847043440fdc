"""twodials completion"""

from argparse import Namespace

from argcomplete.shell_integration import shellcode


def run(args: Namespace) -> int:
    print(shellcode(["twodials"], shell=args.shell))
    return 0

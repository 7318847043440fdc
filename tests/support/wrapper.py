"""A script in a harness's place, which runs the real one and meddles with the lines that pass."""

from tests.support.machine import PROGRAMS

_SCRIPT = """
import json, os, subprocess, sys, threading
os.environ.update({env!r})
real = subprocess.Popen([{program!r}, *sys.argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
def pass_on(source, target, change):
    for line in source:
        target.write(change(line))
        target.flush()
    target.close()
threading.Thread(target=pass_on, args=(open(0, "rb"), real.stdin, lambda line: {sent}), daemon=True).start()
pass_on(real.stdout, sys.stdout.buffer, lambda line: {printed})
os._exit(real.wait())
"""


def wrap(machine, name, sent="line", printed="line", env=None):
    """`sent` and `printed` are expressions of `line`, in bytes."""
    machine.program(name, _SCRIPT.format(program=str(PROGRAMS[name]), sent=sent, printed=printed, env=env or {}))

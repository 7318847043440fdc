"""The reader of a harness's arguments, and of the scripts that wrap a harness."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twodials.harnesses.arguments import read_command_line
from twodials.harnesses.claude import flags as claude
from twodials.harnesses.codex import flags as codex
from twodials.harnesses.wrappers import read_wrapper

TABLES = st.sampled_from([claude.OPTIONS, codex.OPTIONS])
PLAIN = st.text("abc/ =", min_size=1)
ANY_VALUE = PLAIN | st.sampled_from(["--model", "-p", "--", "exec", "--unheard-of"])


@st.composite
def command_lines(draw):
    """A table, arguments in any of their spellings, and the options that they mean."""
    table, args, meant = draw(TABLES), [], []
    for spelling in draw(st.lists(st.sampled_from(sorted(table)), max_size=6)):
        option = table[spelling]
        if option.arity == "none":
            args.append(spelling)
            meant.append((option.name, ""))
            continue
        values = [draw(ANY_VALUE if option.arity == "one" else PLAIN)]
        if draw(st.booleans()):
            args.append(f"{spelling}={values[0]}")
        else:
            values += draw(st.lists(PLAIN, max_size=2)) if option.arity == "many" else []
            args += [spelling, *values]
        meant += [(option.name, value) for value in values]
    return table, args, meant


@given(command_lines(), st.lists(ANY_VALUE, max_size=3))
def test_known_options_are_read_back_and_nothing_after_two_dashes_is_one(drawn, words):
    table, args, meant = drawn
    line = read_command_line([*args, "--", *words], table)
    assert [(option.name, value) for option, value in line.options] == meant
    assert (line.words, line.unknown) == (words, [])


@given(command_lines(), st.sampled_from(["--unheard-of", "--unheard-of=secret", "-Z"]))
def test_an_unknown_option_is_named_without_its_value(drawn, unknown):
    table, args, _ = drawn
    line = read_command_line([*args, unknown], table)
    assert line.unknown == [unknown.partition("=")[0]] and line.moving and line.doubts


@given(TABLES, st.lists(st.text("-=pcm a", max_size=5), max_size=6))
def test_no_argument_is_dropped_unseen(table, args):
    line = read_command_line(args, table)
    assert len(line.options) + len(line.words) + len(line.unknown) >= (args[:1] not in ([], ["--"]))


@pytest.mark.parametrize(
    ("flags", "args", "moving"),
    [
        (claude, "-p hello --verbose", []),
        (claude, "-pc", ["--continue"]),
        (claude, "-p /deep", ["/deep"]),
        (claude, "-p /tmp/notes.txt", []),
        (claude, "--add-dir a /deep", []),
        (claude, "mcp list", ["the subcommand mcp"]),
        (claude, "--max-turns", ["--max-turns without a value"]),
        (codex, "exec --json review", ["review"]),
        (codex, "exec hello review", []),
        (codex, "-- login", []),
        (codex, "-pdeep exec", ["--profile"]),
    ],
)
def test_which_arguments_may_move_a_dial(flags, args, moving):
    assert flags.moving_arguments(args.split()) == moving


@pytest.mark.parametrize(
    ("line", "moving"),
    [
        ('exec -a "$0" /opt/.claude-wrapped --add-dir "$HOME" "$@"', []),
        ('nice -n 5 /opt/claude "$@" --effort max', ["--effort"]),
        ('exec /opt/claude $EXTRA "$@"', ["--$EXTRA"]),
        ('set -- --model haiku "$@"', ["--model"]),
    ],
)
def test_the_arguments_that_a_wrapper_adds(machine, line, moving):
    (added,) = read_wrapper(str(machine.write("claude", f"#!/bin/sh\n{line}\n"))).arguments
    assert claude.moving_arguments(added) == moving


@pytest.mark.parametrize(
    ("lines", "branches", "is_opaque"),
    [
        ("export HOME_OF_IT=$HOME/work # source of truth", False, False),
        ('case "$PWD/" in ~/work/*) export A=1 ;; esac', True, False),
        ("[ -f .env ] && . .env", True, True),
        ('[ -x "$PWD/tool" ] && "$PWD/tool"', True, True),
        ('"$(git rev-parse --show-toplevel)/setup"', True, True),
        ("./setup", False, True),
        ('PATH="$(dirname "$0")/more:$PATH"', False, False),
        ('eval "$(direnv export bash)"', True, True),
    ],
)
def test_a_wrapper_that_may_run_the_folders_code_is_opaque(machine, lines, branches, is_opaque):
    script = machine.write("wrapper", f'#!/bin/sh\n{lines}\nexec /bin/sh --model x "$@"\n')
    wrapper = read_wrapper(str(script))
    assert (wrapper.branches, wrapper.is_opaque, wrapper.arguments) == (branches, is_opaque, [["--model", "x"]])
    assert list(map(str, wrapper.programs)) == ["/bin/sh"]

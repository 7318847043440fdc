"""twodials run"""

import os
import shlex
import signal
from argparse import Namespace

from ....catalog.errors import TwodialsError
from ....catalog.preview import choice_notes
from ....harnesses.capabilities import HasInterface, require
from ....harnesses.system import environment, find_program
from ...services.launch_check import summarize_launch
from ..output import print_notice, print_outcome
from .common import open_context, request_from, require_readable_default, require_trust


def run(args: Namespace) -> int:
    context = open_context(args)
    request = request_from(args, context)
    choice = context.choose_blocking(request)
    setup, listing = context.setup(choice), context.lists.listing(choice.harness)
    require_readable_default(context, request, setup.model)
    harness = require(context.lists.harness(choice.harness), HasInterface)
    if not args.dry_run and harness.runs_unasked(context.folder):
        require_trust(context, choice.harness, args.trust)
        choice = context.choose_blocking(request)  # the folder's own settings count now
        setup, listing = context.setup(choice), context.lists.listing(choice.harness)
    if context.lists.gateways and not request.model:
        from ...services.launch_endpoint import require_same_endpoint

        require_same_endpoint(context, choice, args.harness_args)
    launch = (harness.command if args.dry_run else harness.checked_command)(setup, args.harness_args)
    notices = [note.text for note in choice_notes(listing, setup.model, choice)]
    notices += filter(None, [launch.notice, context.caution_for(choice.harness)])
    program, env = find_program(launch.argv[0]) or launch.argv[0], environment(launch.env)
    summary = summarize_launch(context, setup, launch, args.harness_args)
    notices = list(dict.fromkeys([*notices, *summary.notices]))
    print_notice("\n".join([summary.heading, *notices]))
    if args.dry_run:
        result = {"harness": choice.harness, "model": choice.model, "effort": choice.effort, "fast": summary.fast}
        result |= {"sent": {"model": summary.model, "effort": summary.effort}, "sure": summary.sure}
        print_outcome(args.json, result | {"argv": launch.argv, "notices": notices}, shlex.join(launch.argv))
        return 0
    argv = launch.argv
    if context.lists.gateways:
        from ...services.launch_endpoint import record_launch_endpoint

        argv = [argv[0], *record_launch_endpoint(context, choice, args.harness_args), *argv[1:]]
    try:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited
        os.execve(program, argv, env)
    except OSError as error:
        raise TwodialsError(f"{listing.title} could not be started: {error.strerror}") from None

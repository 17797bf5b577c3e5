"""Runs the jobs of `compile` or `build`, and shows how they go."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing

from spvforge.build.jobs import Job, Result, check_outputs
from spvforge.build.outputs import discard_outputs, write_outputs
from spvforge.build.pool import Pool
from spvforge.build.session import Session
from spvforge.build.summary import Summary, print_result, warn
from spvforge.build.validation import find_validators
from spvforge.cli.flags import UsageError
from spvforge.cli.progress import ProgressBars
from spvforge.config.settings import make_cache_settings


def run_batch(
    jobs: list[Job],
    arguments: argparse.Namespace,
    manifest: str | None,
    finish: Callable[[Sequence[Result]], None] | None = None,
) -> int:
    """`manifest` is the one that the jobs' recipes come from, if any. `finish` is called if all went well."""
    settings = make_cache_settings(vars(arguments))
    try:
        writers = [job._replace(outputs=(), weights_path=None) for job in jobs] if arguments.check else jobs
        check_outputs(writers, arguments.report, arguments.depfile)
    except ValueError as error:
        raise UsageError(error) from None
    try:
        for job in jobs:
            find_validators(job.recipe)
    except ValueError as error:
        print(f"spvforge: error: {error}", file=sys.stderr)
        return 1
    summary = Summary()
    with closing(Pool(arguments.jobs, may_fork=True)) as pool, closing(ProgressBars(len(jobs))) as bars:
        session = Session(settings, pool, warn, bars.watch)
        for built in session.build(jobs):
            result = discard_outputs(built) if arguments.check else write_outputs(built, bars.watch)
            print_result(result, arguments.explain)
            summary.add(result)
            bars.advance(result)
    session.close()  # Not after Ctrl-C, since it waits for uploads.
    reported = not arguments.report or summary.write_report(arguments.report, session.remote_counts())
    has_rules = arguments.report or not arguments.check  # An empty depfile would hide the includes of the last build.
    listed = not (arguments.depfile and has_rules) or _write_depfile(arguments, jobs, summary.results, manifest)
    print(summary.line())
    if not reported or not listed or summary.count("failed"):
        return 1
    if finish:
        finish(summary.results)
    return 0


def _write_depfile(
    arguments: argparse.Namespace, jobs: list[Job], results: Sequence[Result], manifest: str | None
) -> bool:
    """Returns whether it could, having printed why not."""
    from spvforge.build.depfile import Rule, write_depfile  # Other cache hits do without it.

    order = {job.outputs[:1]: number for number, job in enumerate(jobs)}  # Ninja wants its first output first.
    rules = [
        Rule(
            result.job.outputs,
            [*filter(os.path.isfile, [result.job.path]), *result.includes, *filter(None, [manifest])],
        )
        for result in sorted(results, key=lambda result: order.get(result.job.outputs[:1], 0))
    ]
    if arguments.report:
        inputs = [name for rule in rules for name in rule.inputs]
        if any(result.status == "failed" for result in results):  # A file that never exists has make try again.
            inputs.append(f"{arguments.depfile}.failed")
        rules.append(Rule([arguments.report], inputs))
    try:
        write_depfile(arguments.depfile, rules)
    except OSError as error:
        print(f"spvforge: error: cannot write {arguments.depfile}: {error.strerror}", file=sys.stderr)
        return False
    return True

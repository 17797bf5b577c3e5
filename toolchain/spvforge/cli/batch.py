"""Runs the jobs of `compile` or `build`, and shows how they go."""

import argparse
import sys
from contextlib import closing

from spvforge.build.jobs import Job, check_outputs
from spvforge.build.outputs import write_outputs
from spvforge.build.pool import Pool
from spvforge.build.session import Session
from spvforge.build.summary import Summary, print_result, warn
from spvforge.build.validation import find_validators
from spvforge.cli.flags import UsageError
from spvforge.cli.progress import ProgressBars
from spvforge.config.settings import make_cache_settings


def run_batch(jobs: list[Job], arguments: argparse.Namespace) -> int:
    settings = make_cache_settings(vars(arguments))
    try:
        check_outputs(jobs, arguments.report)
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
            result = write_outputs(built, bars.watch)
            print_result(result, arguments.explain)
            summary.add(result)
            bars.advance(result)
    session.close()  # Not after Ctrl-C, since it waits for uploads.
    reported = not arguments.report or summary.write_report(arguments.report, session.remote_counts())
    print(summary.line())
    return 0 if reported and not summary.count("failed") else 1

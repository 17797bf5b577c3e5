"""`./dev mutate`: runs one reader on mutated files for a while, and saves one input for each kind of fault."""

import argparse
import hashlib
import multiprocessing
import re
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from mutated_inputs.readers import READERS, mutants

FAILURES = Path(__file__).parents[2] / ".dev" / "failures"
SECONDS_FOR_ONE = 10
MEMORY = 4 << 30


class Hang(BaseException):
    """Not an Exception, which the compiler would catch."""


class Campaign:
    def __init__(self, name, reader):
        self.name, self.reader, self.kinds = name, reader, set()
        self.runs, self.faults = multiprocessing.RawValue("q"), multiprocessing.RawValue("q")  # a child may count
        signal.signal(signal.SIGVTALRM, self._time_out)
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))

    def _time_out(self, *_):
        raise Hang(f"no answer in {SECONDS_FOR_ONE} seconds")

    def run(self, data):
        self.runs.value += 1
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_FOR_ONE)
        try:
            self.reader.check(data)
        except (Exception, Hang) as error:
            self._record(data, f"{type(error).__name__}: {error}".splitlines()[0])
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def _record(self, data, message):
        # Faults are of one kind if they differ only in names and numbers, or arise on one line of the compiler.
        kind = re.sub(r"(?<!py:)\b\d+|'[^']*'|(?<=\.py:\d{3}).*", "", message)[:110]
        if kind not in self.kinds:
            self.kinds.add(kind)
            self.faults.value += 1
            FAILURES.mkdir(exist_ok=True)
            path = FAILURES / f"{hashlib.sha256(data).hexdigest()[:8]}.{self.name}"
            path.write_bytes(data)
            print(f"{path.name}: {message.split('. This is a fault')[0][:300]}", flush=True)


def guide_by_coverage(campaign, samples, arguments):
    import atheris

    def mutate(data, most, seed):
        return campaign.reader.mutate(Random(seed), data)[:most]

    def fuzz(corpus):
        flags = [f"-max_total_time={arguments.seconds}", f"-seed={arguments.seed}", "-max_len=10000", "-verbosity=0"]
        atheris.instrument_all()
        atheris.Setup([sys.argv[0], corpus, *flags], campaign.run, custom_mutator=mutate)
        atheris.Fuzz()

    with tempfile.TemporaryDirectory() as corpus:
        for number, sample in enumerate(samples):
            Path(corpus, str(number)).write_bytes(sample)
        # Atheris ends its process with status 0 whatever was recorded, so it gets a process of its own.
        child = multiprocessing.get_context("fork").Process(target=fuzz, args=[corpus])
        child.start()
        child.join()
    if child.exitcode:
        sys.exit(f"Atheris stopped with status {child.exitcode}")


def main():
    parser = argparse.ArgumentParser(prog="./dev mutate", description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("folders", nargs="*", type=Path, help="more sample files")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--guided", action="store_true", help="keep the inputs that reach new code (uses Atheris)")
    parser.add_argument("--match", default="", metavar="REGEX", help="only the samples that have it")
    arguments = parser.parse_args()
    reader = READERS[arguments.reader]
    samples, campaign = reader.samples(tuple(arguments.folders)), Campaign(arguments.reader, reader)
    samples = [sample for sample in samples if re.search(arguments.match.encode(), sample)]
    if not samples:
        parser.error(f"no sample has {arguments.match}")
    if arguments.guided:
        guide_by_coverage(campaign, samples, arguments)
    else:
        end, inputs = time.monotonic() + arguments.seconds, mutants(reader, samples, Random(arguments.seed))
        while time.monotonic() < end:
            campaign.run(next(inputs))
    print(f"{campaign.runs.value} inputs from {len(samples)} samples, {campaign.faults.value} kinds of fault")
    return int(campaign.faults.value > 0)


sys.exit(main())

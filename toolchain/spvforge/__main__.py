"""The process of the command, as installed and as `python -m spvforge`."""

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    gc.disable()  # The pool collects between kernels.
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: SIM115  # None if the caller closed it
        stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)
    status = _run()
    gc.freeze()  # Python would search all objects for cycles as it exits.
    sys.exit(status)


def _run() -> int:
    try:
        try:
            from spvforge import cli  # Imports are most of a cache hit. Here they heed Ctrl-C, and collect no garbage.

            return cli.main(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        print("spvforge: interrupted", file=sys.stderr, flush=True)
        os._exit(130)  # Python would wait for a kernel that is still running.
    except MemoryError:
        print("spvforge: error: out of memory", file=sys.stderr)
        return 1
    except OSError as error:  # Such as standard output on a full disk.
        if not isinstance(error, BrokenPipeError):
            print(f"spvforge: error: {error}", file=sys.stderr)
        for descriptor in (1, 2):  # Python flushes both again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        return 1


if __name__ == "__main__":
    main()

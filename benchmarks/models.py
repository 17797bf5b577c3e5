"""Whole models against PyTorch, ONNX Runtime and IREE: their speed, their first result and their memory."""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from model_parts.parts import PARTS, Run

from frameworks.exporting import add_options

MODELS = ["resnet18", "resnet50", "mobilenet", "minilm", "distilgpt2", "dino"]


def _list(text: str) -> list[str]:
    return text.split(",")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench models", description=__doc__)
    parser.add_argument("--parts", type=_list, default=PARTS, help=f"some of {','.join(PARTS)}")
    parser.add_argument("--models", type=_list, default=MODELS, help=f"some of {','.join(MODELS)}")
    parser.add_argument(
        "--programs", type=Path, metavar="DIR", help="the small programs: .mlir files, each beside its .npz"
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="where `speed` writes its chart, as SVG")
    parser.add_argument("--rounds", type=int, default=5, help="the turns that each engine gets (5)")
    parser.add_argument("--vulkan-rounds", type=int, default=1, metavar="ROUNDS", help="the same on Vulkan (1)")
    parser.add_argument("--seconds", type=float, default=0.15, help="the least time of a turn (0.15)")
    parser.add_argument("--limit", type=float, default=20, metavar="SECONDS", help="for IREE to load and run once (20)")
    add_options(parser)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    if options.programs and not any(options.programs.glob("*.mlir")):
        parser.error(f"{options.programs} has no .mlir files")
    start = time.monotonic()
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        os.environ["MESA_SHADER_CACHE_DIR"] = str(scratch / "mesa")
        run = Run(options, scratch, cleanup)
        for name, part in PARTS.items():
            if name in options.parts:
                part(run)
    print(f"\nAll of this took {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()

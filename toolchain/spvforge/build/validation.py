"""Checks artifacts with spirv-val and with LLVM's verifier."""

import os
import shutil
from functools import cache
from typing import NamedTuple

from spvforge.build.keys import llvm_version, make_key, program_identity
from spvforge.config.recipe import Recipe
from spvforge_cache.digests import digest


class Validator(NamedTuple):
    kind: str  # of the artifacts that it checks
    identity: str  # changes when the validator does
    program: str = ""

    def record_key(self, artifact: bytes, environment: str) -> bytes:
        """The key of the record that says that this validator accepted `artifact`."""
        environment = environment if self.kind == "spv" else ""
        return make_key("valid", self.identity, environment, digest(artifact).hex())

    def complaint(self, artifact: bytes, environment: str) -> str | None:
        if self.kind == "ll":
            from spvforge.back.llvm.native import verify  # llvmlite is optional.

            reason = verify(artifact)
            return reason and f"LLVM's verifier rejects the output: {reason.strip()}"
        status, output = _run([self.program, "--target-env", *environment.split(), "-"], artifact)
        return f"spirv-val rejects the output for {environment}: {output}" if status else None


def find_validators(recipe: Recipe) -> tuple[Validator, ...]:
    """Those that the recipe asks for. Raises ValueError if spirv-val is one and is missing."""
    found = []
    if recipe.validate and ("spv" in recipe.emit or "h" in recipe.emit):
        found.append(_spirv_val(recipe.spirv_val))
    if recipe.validate and "ll" in recipe.emit and llvm_version():
        found.append(Validator("ll", f"llvmlite {llvm_version()}"))
    return tuple(found)


@cache
def _spirv_val(name: str) -> Validator:
    if not (program := shutil.which(name)):
        raise ValueError(
            f"validation needs '{name}', which was not found. Install SPIRV-Tools (the package spirv-tools of apt, "
            "dnf, Homebrew and conda, or the Vulkan SDK), or name the program in SPVFORGE_SPIRV_VAL"
        )
    try:
        identity, _ = program_identity(program)
    except OSError as error:
        raise ValueError(f"cannot run the validator {program}: {error.strerror}") from None
    return Validator("spv", identity, os.path.abspath(program))


def _run(command: list[str], given: bytes) -> tuple[int, str]:
    from spvforge.children import run_child  # A cache hit starts no process.

    done = run_child(command, given)
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace").strip()

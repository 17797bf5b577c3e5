"""The compiler: a pure function from a source's bytes and options to artifacts and diagnostics."""

import gc
from collections.abc import Callable, Collection, Sequence
from traceback import extract_tb
from typing import TYPE_CHECKING

from spvforge.back.llvm.machine import describe
from spvforge.back.llvm.writer import write_llvm
from spvforge.back.reflection import write_reflection
from spvforge.back.spirv.writer import write_spirv
from spvforge.diagnostics import OUT_OF_MEMORY, CompileError, Diagnostic, SourceError, printable, tells_of_no_memory
from spvforge.front.reader import open_source, read_module
from spvforge.front.syntax.lexer import SPIRV_MAGICS
from spvforge.front.weights import plan_weights
from spvforge.ir.nodes import DebugInfo, Module
from spvforge.ir.printer import print_module
from spvforge.ir.types import I32
from spvforge.options import Compilation, Options
from spvforge.passes import pipeline
from spvforge.passes.simd.machine import Vectors
from spvforge.passes.workgroups.subgroup_needs import TooFewLanes
from spvforge.recursion import call_with_room
from spvforge.target import validator_environment
from spvforge.tensors.schedules.cpu.registers import Registers
from spvforge.weights.plan import Extent, Plan

if TYPE_CHECKING:
    from spvforge.shaders.plan import ShaderPlan

_MOST_ERRORS = 20


def compile_source(
    source: bytes, options: Options, emit: Collection[str], observe: pipeline.Observer | None = None
) -> Compilation:
    """`emit` holds any of "spv", "ll", "json" and "o". `observe` sees the module after each pass, at times twice."""
    try:
        return call_with_room(lambda: _compile(source, options, emit, observe))
    except RecursionError:  # Python 3.12.1 has a low, fixed limit on calls that pass through C
        message = "this file is nested too deeply for this Python; use a later release of it"
        return Compilation({}, (open_source(source, options).diagnostic("error", message, 0),))
    except MemoryError:
        pass  # The traceback holds all that was built, so this is handled once that is gone.
    gc.collect()
    return Compilation({}, (Diagnostic("error", OUT_OF_MEMORY),))


def _compile(source: bytes, options: Options, emit: Collection[str], observe: pipeline.Observer | None) -> Compilation:
    job = _Job(source, options, observe)
    try:
        if source.startswith(SPIRV_MAGICS):
            job.compile_binary(source, emit)
        else:
            job.compile_text(emit)
    except SourceError as error:
        job.errors.append(error)
    except (RecursionError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError | ImportError) and tells_of_no_memory(f"{error} {error.__context__}"):
            raise MemoryError from None
        return Compilation({}, (*job.diagnostics(), _internal_error(error)))
    return Compilation({} if job.errors else job.artifacts, job.diagnostics(), job.environment)


def find_weights(source: bytes, options: Options, extents: Sequence[Extent]) -> Plan:
    """What becomes of each blob that was cut out of `source`. Raises CompileError for one that does not fit its type.

    Any other fault is left for the compilation to report, which meets it before it reads a constant.
    """
    opened = open_source(source, options)

    def attempt() -> tuple[Plan, list[SourceError]]:
        errors: list[SourceError] = []
        return plan_weights(opened.parse([], []), options, extents, errors), errors

    try:
        plan, errors = call_with_room(attempt)
    except (SourceError, RecursionError):
        return Plan()
    except MemoryError:
        raise CompileError([Diagnostic("error", OUT_OF_MEMORY)]) from None
    except Exception as error:
        raise CompileError([_internal_error(error)]) from None
    if errors:
        raise CompileError(opened.diagnostic("error", error.message, error.at) for error in errors[:_MOST_ERRORS])
    return plan


def dump_ir(source: bytes, options: Options, pass_name: str) -> str:
    """The IR after a pass."""
    from spvforge.passes.simd.pipeline import for_object
    from spvforge.tensors import pipeline as programs

    outputs = {
        "spv": programs.COMMON + programs.GPU + pipeline.COMMON + pipeline.SPIRV,
        "ll": programs.for_cpu(Registers()) + pipeline.CPU,
        "o": tuple(step for step in for_object(Vectors(4)) if step not in pipeline.CPU),
    }
    names = {step.name: kind for kind, steps in outputs.items() for step in steps}
    if pass_name not in names:
        raise ValueError(f"unknown pass '{pass_name}'. The passes are {', '.join(names)}")
    seen: dict[str, Module] = {}

    def observe(step: pipeline.Pass, module: Module) -> None:
        if step.name not in seen or names[pass_name] != "o":  # an object's first run is for its most capable CPU
            seen[step.name] = module

    kind = "json" if names[pass_name] == "spv" else names[pass_name]  # for which even an unchanged shader is lowered
    result = compile_source(source, options, [kind], observe)
    if pass_name not in seen:
        unchanged = Diagnostic("error", f"this shader stays as it is, so the pass '{pass_name}' does not run")
        raise CompileError([unchanged] if result.artifacts else result.diagnostics)
    return print_module(seen[pass_name])


class _Job:
    def __init__(self, data: bytes, options: Options, observe: pipeline.Observer | None) -> None:
        self.source = open_source(data, options)
        self.options = options
        self.observe = observe
        self.errors: list[SourceError] = []
        self.warnings: list[SourceError] = []
        self.later_warnings: dict[tuple[str, int], None] = {}  # of passes, which may run more than once
        self.notes: list[SourceError] = []
        self.artifacts: dict[str, bytes] = {}
        self.environment = ""

    def compile_text(self, emit: Collection[str]) -> None:
        module = self._lower_and_write({*emit, "spv"} if "json" in emit else emit)
        if "json" in emit and not self.errors and module and _has_blocks(module):
            from spvforge.shaders.reflection import with_blocks_of  # only the spirv dialect has any

            self.artifacts["json"] = with_blocks_of(self.artifacts["json"], self.artifacts["spv"])
        if "spv" not in emit:
            self.artifacts.pop("spv", None)

    def compile_binary(self, data: bytes, emit: Collection[str]) -> None:
        """A shader for Vulkan stays as it is, unless something must change. Any other binary is rewritten."""
        from spvforge.shaders.plan import ShaderPlan  # most sources are text

        plan = ShaderPlan(data, self.options, self.warnings)
        self.options, self.source = plan.options, open_source(data, plan.options)
        if plan.changes:
            known = len(self.warnings)
            self._lower_and_write(emit)
            if not self.errors:
                if "json" in emit:
                    self.artifacts["json"] = plan.with_blocks(self.artifacts["json"])
                return
            if any(change.is_needed for change in plan.changes):
                self.notes += plan.why_rewritten() if "spv" in emit or "json" in emit else ()
                return
            del self.warnings[known:], self.errors[:]
        self._keep(plan, emit)

    def _keep(self, plan: "ShaderPlan", emit: Collection[str]) -> None:
        interfaces = plan.interfaces()
        if "spv" in emit:
            self.artifacts["spv"], self.environment = plan.constants.words(), plan.environment()
        if set(emit) == {"spv"} and not plan.stated_size:  # Only lowering tells whether such a size is enough.
            return
        refusals: list[SourceError] = []
        warnings: list[SourceError] = []
        module = Module([], plan.target, I32)
        try:
            lowered = read_module(self.source, self.options, refusals, warnings)
            module = module if refusals else pipeline.run(lowered, pipeline.COMMON, self.observe)
        except TooFewLanes:
            raise
        except SourceError as error:
            refusals.append(error)
        if "json" in emit:
            reason = self._diagnostic("note", refusals[0].message, refusals[0].at).message if refusals else ""
            self.artifacts["json"] = plan.reflection(interfaces, reason or module)
        if "ll" not in emit and "o" not in emit:
            return
        if not refusals:
            self.warnings += plan.warnings_for_cpu(warnings)
        elif not self.options.omits_cpu_code:
            self.errors += refusals
            self.notes.append(SourceError("only a GPU can run this shader; for that, pass --emit spv,json"))
            return
        else:
            message = f"this shader gets no CPU code and no launch function: {refusals[0].message}"
            self.notes.append(SourceError(message, refusals[0].at))
        self._write_for_cpu(lambda _: self._for_cpu(module), emit)

    def _lower_and_write(self, emit: Collection[str]) -> Module | None:
        try:
            module = read_module(self.source, self.options, self.errors, self.warnings)
        except SourceError as error:
            self.errors.append(error)
            return None
        if is_whole := not self.errors:
            self._try_to_write(module, emit)
        if self.errors and (len(module.functions) > 1 or not is_whole):
            for function in module.functions:  # writing stops at its first error, but each kernel's is wanted
                self._try_to_write(module._replace(functions=[function]), set(emit) - {"o"})
        return module

    def _try_to_write(self, module: Module, emit: Collection[str]) -> None:
        try:
            self._write(module, emit)
        except SourceError as error:
            self.errors.append(error)

    def _write(self, module: Module, emit: Collection[str]) -> None:
        options, artifacts = self.options, self.artifacts
        module, for_llvm = self._for_devices(module, emit)
        if "spv" in emit or "json" in emit:
            legal = pipeline.run(_kernels_of(module), pipeline.SPIRV, self.observe)
            binary = write_spirv(legal, self._debug())
            self.environment = validator_environment(module.target, binary.capabilities)
            if "spv" in emit:
                artifacts["spv"] = binary.data
            if "json" in emit:
                artifacts["json"] = write_reflection(module, legal, binary, options)
        self._write_for_cpu(for_llvm, emit)

    def _debug(self) -> DebugInfo | None:
        path = self.options.debug_path
        return None if path is None else DebugInfo(path, self.source.position)

    def _write_for_cpu(self, for_llvm: Callable[[Registers], Module], emit: Collection[str]) -> None:
        options, artifacts, debug = self.options, self.artifacts, self._debug()
        if "ll" in emit:
            portable = pipeline.run(for_llvm(Registers()), pipeline.CPU, self.observe)
            artifacts["ll"] = write_llvm(portable, options, debug).encode()
        if "o" in emit:  # Without the CPU it holds only host functions, and without those it needs no LLVM.
            from spvforge.back.llvm.objects import compile_object  # with the SIMD passes, which nothing else needs

            has_cpu = "cpu" in options.devices

            def lower(machine: Vectors) -> Module:
                return for_llvm(_registers(machine) if has_cpu else Registers())

            is_needed = has_cpu or for_llvm(Registers()).functions
            artifacts["o"] = compile_object(lower, options, debug, self.observe) if is_needed else b""

    def _for_devices(self, module: Module, emit: Collection[str]) -> tuple[Module, Callable[[Registers], Module]]:
        """What SPIR-V is written from, and what LLVM IR is for a kind of CPU. They differ only in programs."""
        if not any(function.program for function in module.functions):
            module = pipeline.run(module, pipeline.COMMON, self.observe)
            return module, lambda _: self._for_cpu(module)
        from spvforge.tensors.pipeline import Programs  # most sources have none

        devices = {*self.options.devices} - (set() if "ll" in emit or "o" in emit else {"cpu"})
        lowered = Programs(module, devices, self.observe)
        on_gpu = lowered.for_spirv(lambda: _registers(describe(self.options)) if "o" in emit else Registers())
        programs = [function.program for function in on_gpu.functions if function.program]
        self.later_warnings |= dict.fromkeys(warning for program in programs for warning in program.warnings)
        return on_gpu, lowered.for_llvm

    def _for_cpu(self, module: Module) -> Module:
        return module if "cpu" in self.options.devices else module._replace(functions=[])

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        found = [self._diagnostic("warning", warning.message, warning.at) for warning in self.warnings]
        found += (self._diagnostic("warning", *warning) for warning in self.later_warnings)
        distinct = {(error.at, error.message): error for error in self.errors}
        for _, error in sorted(distinct.items(), key=lambda item: item[0])[:_MOST_ERRORS]:
            found.append(self._diagnostic("error", error.message, error.at))
            found += (self._diagnostic("note", *note) for note in error.notes)
        return (*found, *(self._diagnostic("note", note.message, note.at) for note in self.notes))

    def _diagnostic(self, severity: str, message: str, at: int) -> Diagnostic:
        return Diagnostic(severity, printable(message)) if at < 0 else self.source.diagnostic(severity, message, at)


def _registers(machine: Vectors) -> Registers:
    return Registers(max(machine.lanes, 1), machine.registers)


def _has_blocks(module: Module) -> bool:
    """Whether a kernel may have a uniform buffer, or a block of push constants that is passed as bytes."""
    kernels = [each.kernel for each in module.functions if each.kernel and module.target.api == "vulkan"]
    storages = [{argument.storage for argument in kernel.arguments} for kernel in kernels]
    return any(
        "uniform_buffer" in storage
        or (kernel.push_constants_size and not kernel.constants and "push_constant" not in storage)
        for kernel, storage in zip(kernels, storages)
    )


def _kernels_of(module: Module) -> Module:
    return module._replace(functions=[function for function in module.functions if not function.program])


def _internal_error(error: Exception) -> Diagnostic:
    frame = extract_tb(error.__traceback__)[-1]
    place = f"{frame.filename.rpartition('spvforge')[2][1:]}:{frame.lineno}"
    advice = "This is a fault of spvforge: please report it, with the source, on the project's issue tracker"
    return Diagnostic("error", f"internal error: {type(error).__name__} at {place}: {str(error)[:300]}. {advice}")

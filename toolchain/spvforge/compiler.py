"""The compiler: a pure function from a source's bytes and options to artifacts and diagnostics."""

import gc
from collections.abc import Callable, Collection, Sequence
from traceback import extract_tb

from spvforge.back.llvm.machine import describe
from spvforge.back.llvm.writer import write_llvm
from spvforge.back.reflection import write_reflection
from spvforge.back.spirv.writer import write_spirv
from spvforge.diagnostics import OUT_OF_MEMORY, CompileError, Diagnostic, SourceError, printable, tells_of_no_memory
from spvforge.front.reader import open_source, read_module
from spvforge.front.weights import plan_weights
from spvforge.ir.nodes import DebugInfo, Module
from spvforge.ir.printer import print_module
from spvforge.options import Compilation, Options
from spvforge.passes import pipeline
from spvforge.passes.simd.machine import Vectors
from spvforge.recursion import call_with_room
from spvforge.target import validator_environment
from spvforge.tensors.schedules.cpu.registers import Registers
from spvforge.weights.plan import Extent, Plan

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
        module = read_module(job.source, options, job.errors, job.warnings)
        if is_whole := not job.errors:
            job.try_to_write(module, emit)
        if job.errors and (len(module.functions) > 1 or not is_whole):
            for function in module.functions:  # writing stops at its first error, but each kernel's is wanted
                job.try_to_write(module._replace(functions=[function]), set(emit) - {"o"})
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

    result = compile_source(source, options, [names[pass_name]], observe)
    if pass_name not in seen:
        raise CompileError(result.diagnostics)
    return print_module(seen[pass_name])


class _Job:
    def __init__(self, data: bytes, options: Options, observe: pipeline.Observer | None) -> None:
        self.source = open_source(data, options)
        self.options = options
        self.observe = observe
        self.errors: list[SourceError] = []
        self.warnings: list[SourceError] = []
        self.later_warnings: dict[tuple[str, int], None] = {}  # of passes, which may run more than once
        self.artifacts: dict[str, bytes] = {}
        self.environment = ""

    def try_to_write(self, module: Module, emit: Collection[str]) -> None:
        try:
            self._write(module, emit)
        except SourceError as error:
            self.errors.append(error)

    def _write(self, module: Module, emit: Collection[str]) -> None:
        options, artifacts = self.options, self.artifacts
        module, for_llvm = self._for_devices(module, emit)
        debug = None if options.debug_path is None else DebugInfo(options.debug_path, self.source.position)
        if "spv" in emit or "json" in emit:
            legal = pipeline.run(_kernels_of(module), pipeline.SPIRV, self.observe)
            binary = write_spirv(legal, debug)
            self.environment = validator_environment(module.target, binary.capabilities)
            if "spv" in emit:
                artifacts["spv"] = binary.data
            if "json" in emit:
                artifacts["json"] = write_reflection(module, legal, binary, options)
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
            return module, lambda _: module if "cpu" in self.options.devices else module._replace(functions=[])
        from spvforge.tensors.pipeline import Programs  # most sources have none

        devices = {*self.options.devices} - (set() if "ll" in emit or "o" in emit else {"cpu"})
        lowered = Programs(module, devices, self.observe)
        on_gpu = lowered.for_spirv(lambda: _registers(describe(self.options)) if "o" in emit else Registers())
        programs = [function.program for function in on_gpu.functions if function.program]
        self.later_warnings |= dict.fromkeys(warning for program in programs for warning in program.warnings)
        return on_gpu, lowered.for_llvm

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        found = [self._diagnostic("warning", warning.message, warning.at) for warning in self.warnings]
        found += (self._diagnostic("warning", *warning) for warning in self.later_warnings)
        distinct = {(error.at, error.message): error for error in self.errors}
        for _, error in sorted(distinct.items(), key=lambda item: item[0])[:_MOST_ERRORS]:
            found.append(self._diagnostic("error", error.message, error.at))
            found += (self._diagnostic("note", *note) for note in error.notes)
        return tuple(found)

    def _diagnostic(self, severity: str, message: str, at: int) -> Diagnostic:
        return Diagnostic(severity, printable(message)) if at < 0 else self.source.diagnostic(severity, message, at)


def _registers(machine: Vectors) -> Registers:
    return Registers(max(machine.lanes, 1), machine.registers)


def _kernels_of(module: Module) -> Module:
    return module._replace(functions=[function for function in module.functions if not function.program])


def _internal_error(error: Exception) -> Diagnostic:
    frame = extract_tb(error.__traceback__)[-1]
    place = f"{frame.filename.rpartition('spvforge')[2][1:]}:{frame.lineno}"
    advice = "This is a fault of spvforge: please report it, with the source, on the project's issue tracker"
    return Diagnostic("error", f"internal error: {type(error).__name__} at {place}: {str(error)[:300]}. {advice}")

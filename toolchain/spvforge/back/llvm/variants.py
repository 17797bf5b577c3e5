"""Joins the code for several x86-64 CPUs in one object, whose entries choose among them when they are called.

The choice needs nothing from the C library or the loader, so it works wherever the object is linked.
"""

import re
from collections.abc import Sequence

from spvforge.back.llvm import x86_features
from spvforge.back.llvm.machine import Variant
from spvforge.back.llvm.native import Part
from spvforge.back.llvm.types import quote, symbol

_DEFINITION = re.compile(r"^(define .*?)((?: !dbg !\d+)? \{)$", re.MULTILINE)
_ENTRY = re.compile(r"^define (void|ptr|i32) @(\w+)\((.*)\) ", re.MULTILINE)
_BOUND = re.compile(r"^(@\S+) = hidden constant i64 (\d+)$", re.MULTILINE)  # such as the stack that a kernel needs

# These are given as machine code, since llvmlite has an assembler only for the architecture that it runs on.
_CPUID = [
    "53",  # push rbx
    "89f8",  # mov eax, edi
    "31c9",  # xor ecx, ecx
    "0fa2",  # cpuid
    "8906",  # mov [rsi], eax
    "895e04",  # mov [rsi + 4], ebx
    "894e08",  # mov [rsi + 8], ecx
    "5b",  # pop rbx
    "c3",  # ret
]
_XGETBV = [
    "31c9",  # xor ecx, ecx
    "0f01d0",  # xgetbv
    "c3",  # ret
]


def _machine_code(heading: str, instructions: list[str]) -> str:
    code = bytes.fromhex("".join(instructions))
    return f"""\
define internal x86_64_sysvcc {heading} naked noinline nounwind optnone prologue [{len(code)} x i8] c{quote(code)} {{
  unreachable
}}"""


_ASK_CPU = "\n\n".join(
    [
        _machine_code("void @spvforge.cpuid(i32 %leaf, ptr %registers)", _CPUID),
        _machine_code("i32 @spvforge.xgetbv()", _XGETBV),
    ]
)

# It defines x86_features.WORDS. A leaf past the last gives another's bits, and XGETBV traps unless OSXSAVE is set.
_READ_WORDS = """\
  %eax = alloca [3 x i32]
  %ebx = getelementptr i32, ptr %eax, i32 1
  %ecx = getelementptr i32, ptr %eax, i32 2
  call x86_64_sysvcc void @spvforge.cpuid(i32 0, ptr %eax)
  %last = load i32, ptr %eax
  %has7 = icmp uge i32 %last, 7
  call x86_64_sysvcc void @spvforge.cpuid(i32 7, ptr %eax)
  %ebx7 = load i32, ptr %ebx
  %ecx7 = load i32, ptr %ecx
  %leaf7.ebx = select i1 %has7, i32 %ebx7, i32 0
  %leaf7.ecx = select i1 %has7, i32 %ecx7, i32 0
  call x86_64_sysvcc void @spvforge.cpuid(i32 u0x80000001, ptr %eax)
  %extended.ecx = load i32, ptr %ecx
  call x86_64_sysvcc void @spvforge.cpuid(i32 1, ptr %eax)
  %leaf1.ecx = load i32, ptr %ecx
  %osxsave = and i32 %leaf1.ecx, u0x8000000
  %saves = icmp ne i32 %osxsave, 0
  br i1 %saves, label %asks, label %try0
asks:
  %saved = call x86_64_sysvcc i32 @spvforge.xgetbv()
  br label %try0
try0:
  %xcr0 = phi i32 [ 0, %entry ], [ %saved, %asks ]"""

# CPUID takes microseconds in a virtual machine, so the choice is kept. Threads that race all store the same one.
_CHOSEN = """\
@spvforge.choice = internal global i32 -1

define internal i32 @spvforge.chosen() nounwind {
entry:
  %kept = load atomic i32, ptr @spvforge.choice monotonic, align 4
  %unknown = icmp slt i32 %kept, 0
  br i1 %unknown, label %chooses, label %known
known:
  ret i32 %kept
chooses:
  %choice = call i32 @spvforge.choose()
  store atomic i32 %choice, ptr @spvforge.choice monotonic, align 4
  ret i32 %choice
}"""


def join(codes: Sequence[tuple[Variant, str]]) -> list[Part]:
    """The code that chooses, and then each variant's part.

    `codes` has LLVM IR with the same entries for each variant, the preferred one first.
    """
    variants = [variant for variant, _ in codes]
    entries = _ENTRY.findall(codes[0][1])
    bounds: dict[str, int] = {}
    parts = []
    for number, (variant, text) in enumerate(codes):
        for name, bound in _BOUND.findall(text):
            bounds[name] = max(bounds.get(name, 0), int(bound))
        hidden = {name: _variant_name(name, number, variant) for _, name, _ in entries}
        parts.append(for_variant(variant, _BOUND.sub("", text))._replace(hidden=hidden))
    chooser = [
        *(f"{name} = hidden constant i64 {bound}" for name, bound in bounds.items()),
        *(_ASK_CPU, _write_choose(variants), _CHOSEN),
        *(_write_entry(result, name, parameters, variants) for result, name, parameters in entries),
    ]
    return [Part("\n\n".join(chooser), {}), *parts]


def for_variant(variant: Variant, text: str) -> Part:
    """Marks each function to use only the features that are tested for, whatever else LLVM knows of the CPU."""
    features = x86_features.spell(variant.features)
    tuning = "generic" if variant.name in x86_features.LEVELS else variant.name
    attributes = f'"target-cpu"="{x86_features.BASELINE}" "target-features"="{features}" "tune-cpu"={quote(tuning)}'
    return Part(_DEFINITION.sub(lambda found: f"{found[1]} {attributes}{found[2]}", text), {})


def _variant_name(entry: str, number: int, variant: Variant) -> str:
    """The name of one variant's entry, which profilers and debuggers show."""
    return f"{entry}.{number}.{variant.name}"


def _write_choose(variants: Sequence[Variant]) -> str:
    names = ", ".join(variant.name for variant in variants)
    message = f"spvforge: this code is for {names}, and this CPU is none of them\0".encode()
    lines = ["define internal i32 @spvforge.choose() cold noinline nounwind {", "entry:", _READ_WORDS]
    for number, variant in enumerate(variants):
        masks, fits = x86_features.masks(variant.features), "true"
        for word in x86_features.WORDS:
            name = f"%{word}.{number}"
            lines += [
                f"  {name}.bits = and i32 %{word}, u0x{masks[word]:X}",
                f"  {name}.all = icmp eq i32 {name}.bits, u0x{masks[word]:X}",
                f"  {name}.fits = and i1 {name}.all, {fits}",
            ]
            fits = f"{name}.fits"
        lines += [f"  br i1 {fits}, label %take{number}, label %try{number + 1}", f"take{number}:"]
        lines += [f"  ret i32 {number}", f"try{number + 1}:"]
    lines += ["  call i32 @puts(ptr @spvforge.no_variant)", "  call i32 @fflush(ptr null)", "  call void @abort()"]
    lines += ["  unreachable", "}", "declare i32 @puts(ptr)", "declare i32 @fflush(ptr)", "declare void @abort()"]
    return "\n".join([*lines, f"@spvforge.no_variant = private constant [{len(message)} x i8] c{quote(message)}"])


def _write_entry(result: str, name: str, parameters: str, variants: Sequence[Variant]) -> str:
    """An entry that calls the chosen variant's. Inlined, one's frame would be on the stack under every other's."""
    callees = [symbol(_variant_name(name, *numbered)) for numbered in enumerate(variants)]
    cases = " ".join(f"i32 {number}, label %variant{number}" for number in range(1, len(callees)))
    lines = [f"declare {result} {callee}({parameters})" for callee in callees]
    lines += [f"define {result} @{name}({parameters}) nounwind {{", "  %variant = call i32 @spvforge.chosen()"]
    lines.append(f"  switch i32 %variant, label %variant0 [ {cases} ]")
    for number, callee in enumerate(callees):
        call, value = f"tail call {result} {callee}({parameters}) noinline", f"%result{number}"
        lines.append(f"variant{number}:")
        lines += [f"  {call}", "  ret void"] if result == "void" else [f"  {value} = {call}", f"  ret {result} {value}"]
    return "\n".join([*lines, "}"])

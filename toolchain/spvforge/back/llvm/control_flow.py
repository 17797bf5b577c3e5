"""Writes the blocks of a function, with their branches and phis."""

import re
from collections.abc import Iterable, Sequence

from spvforge.back.llvm import effort
from spvforge.back.llvm.debug import attach_locations
from spvforge.back.llvm.instructions import InstructionWriter
from spvforge.back.llvm.module import MARK, ModuleText
from spvforge.back.llvm.types import spell, spell_scalar
from spvforge.diagnostics import SourceError
from spvforge.ir import ops
from spvforge.ir.attributes import Text, Unrolling, Weights
from spvforge.ir.nodes import Block, Exit, Function, Nest, Value, constant, instructions_in

Arrival = tuple[Sequence[str], str]  # the values that a branch brings, and the label of the block that it ends
_ACCESSES = ops.VECTOR_LOADS | ops.VECTOR_STORES | {"load", "store"}
_MOST_ACCESSES = 48
_NO_VECTORS = ('"llvm.loop.vectorize.width", i32 1', '"llvm.loop.interleave.count", i32 1')
_UNROLLING = {"whole": '"llvm.loop.unroll.runtime.disable"', "never": '"llvm.loop.unroll.disable"'}


def result_type(function: Function) -> str:
    results = [spell(type) for type in function.result_types]
    if len(results) > 1:
        return f"{{ {', '.join(results)} }}"
    return results[0] if results else "void"


def _register_stem(name: str) -> str:
    """What starts the registers of a value that has this name in the source."""
    return "%" + re.sub(r"^(?=\d)|[^\w.$-]", "_", name, flags=re.ASCII) + "."


class BodyWriter(InstructionWriter):
    def __init__(self, module: ModuleText, function: Function) -> None:
        super().__init__(module, function)
        self.label = "entry"
        self._loops = effort.count_loops(function) if module.is_for_object else 0

    def define(self, heading: str, results: Sequence[str] = ()) -> None:
        """Returns `results`, and adds the function to the module."""
        type = result_type(self.function)
        if len(results) > 1:
            whole = "zeroinitializer"
            for i, (result, part) in enumerate(zip(results, self.function.result_types)):
                whole = self.emit(f"insertvalue {type} {whole}, {spell(part)} {result}, {i}")
            results = [whole]
        self.add_definition(heading, " ".join(["ret", type, *results]))

    def add_definition(self, heading: str, last_line: str) -> None:
        self.do(last_line)
        lines = [f"define {heading} {self.attributes()} {{", "entry:", *self.allocas, *self.lines, "}"]
        if self.module.debug:
            lines = attach_locations(self.module, self.function, lines)
        self.module.functions.append("\n".join(lines))

    def attributes(self) -> str:
        """The function's attributes. A kernel is `noinline`, or LLVM would optimise it again in each caller."""
        limits = self.module.is_for_object and effort.limiting_attributes(self.lines, self._loops)
        return limits or ("noinline nounwind" if self.function.kernel else "nounwind")

    def new_label(self, stem: str) -> str:
        self.count += 1
        return f"{stem}{self.count}"

    def start(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def jump(self, label: str) -> None:
        self.do(f"br label %{label}")

    def branch(self, condition: str, if_true: str, if_false: str, weights: Weights | None = None) -> None:
        text = f"br i1 {condition}, label %{if_true}, label %{if_false}"
        if weights:
            profile = self.module.node(f'!{{!"branch_weights", i32 {weights.if_true}, i32 {weights.if_false}}}')
            text += f", !prof {profile}"
        self.do(text)

    def block(self, block: Block) -> list[str]:
        """Writes a block's instructions. Gives the operands of its exit."""
        self.instructions(block)
        return [self.names[value] for value in block.exit.args]

    def instructions(self, block: Block) -> None:
        names, debug = self.names, self.module.debug
        for value in block.body:
            if debug:
                self.lines.append(f"{MARK}{value.at}")
                self.stem = _register_stem(self.function.names.get(value.at, "v"))
            try:
                if isinstance(value, Nest):
                    self.write_nest(value)
                elif value.op == "assert":
                    self.write_assert(value)
                else:
                    names[value] = self.instruction(value)
            except SourceError as error:
                raise error.locate(value.at) from None

    def write_nest(self, nest: Nest) -> None:
        match nest.op:
            case "if":
                self.write_if(nest)
            case "switch":
                self.write_switch(nest)
            case "loop":
                self.write_loop(nest)
            case "graph":
                self.write_graph(nest)
            case "call":
                self.write_call(nest)
            case _:
                self.write_invocations(nest)

    def write_invocations(self, nest: Nest) -> None:
        raise AssertionError("only a kernel has invocations")

    def reserve_phis(self, values: Iterable[Value]) -> int:
        """Names `values`, and keeps a line for each. Gives the first line, for `fill_phis`."""
        first = len(self.lines)
        for value in values:
            self.names[value] = self.register()
            self.lines.append("")
        return first

    def fill_phis(self, first: int, values: Iterable[Value], arrivals: Sequence[Arrival]) -> None:
        for i, value in enumerate(values):
            sources = ", ".join(f"[ {brought[i]}, %{label} ]" for brought, label in arrivals)
            # The results of a graph that never ends have no source.
            text = f"phi {spell(value.type)} {sources}" if sources else f"freeze {spell(value.type)} poison"
            self.lines[first + i] = f"  {self.names[value]} = {text}"

    def arms(self, nest: Nest, labels: Sequence[str]) -> None:
        merge, arrivals = self.new_label("merge"), []
        for block, label in zip(nest.blocks, labels):
            self.start(label)
            arrivals.append((self.block(block), self.label))
            self.jump(merge)
        self.start(merge)
        self.fill_phis(self.reserve_phis(nest.results), nest.results, arrivals)

    def write_if(self, nest: Nest) -> None:
        then, otherwise = self.new_label("then"), self.new_label("else")
        self.branch(self.names[nest.args[0]], then, otherwise, nest.weights)
        self.arms(nest, (then, otherwise))

    def _switch(self, selector: Value, cases: Sequence[int], labels: Sequence[str]) -> None:
        listed = " ".join(
            f"{selector.type} {spell_scalar(constant(selector.type, case))}, label %{label}"
            for case, label in zip(cases, labels[1:])
        )
        self.do(f"switch {self.typed(selector)}, label %{labels[0]} [ {listed} ]")

    def write_switch(self, nest: Nest) -> None:
        labels = [self.new_label("case") for _ in nest.blocks]
        self._switch(nest.args[0], nest.cases, labels)
        self.arms(nest, labels)

    def write_loop(self, loop: Nest) -> None:
        head, body = loop.blocks
        header, inside, merge = self.new_label("loop"), self.new_label("body"), self.new_label("done")
        arrivals: list[Arrival] = [([self.names[arg] for arg in loop.args], self.label)]
        self.jump(header)
        self.start(header)
        phis = self.reserve_phis(head.params)
        self.names.update(zip(loop.results, self.block(head)))
        assert head.exit.selector
        self.branch(self.names[head.exit.selector], inside, merge, head.exit.weights)
        self.start(inside)
        self.spare_analysis(body, _MOST_ACCESSES // 4 if loop.unrolling else _MOST_ACCESSES)
        following = self.block(body)
        if effort.hides_counters(self._loops):
            following = [self.emit(f"freeze {self.typed(value)}") for value in body.exit.args]
        arrivals.append((following, self.label))
        self.do(f"br label %{header}" + (f", !llvm.loop {self._hints(loop.unrolling)}" if loop.unrolling else ""))
        self.fill_phis(phis, head.params, arrivals)
        self.start(merge)

    def spare_analysis(self, body: Block, most_accesses: int = _MOST_ACCESSES) -> None:
        """Starts a loop body that has many accesses with a volatile load.

        Otherwise LLVM compares all pairs of them, even in a loop that it may not vectorise.
        """
        if self.module.is_for_object and sum(v.op in _ACCESSES for v in instructions_in(body)) > most_accesses:
            self.emit(f"load volatile i8, ptr {self.module.string(b'')}")

    def _hints(self, unrolling: Unrolling) -> str:
        hints = (*_NO_VECTORS, _UNROLLING[unrolling.allowed])
        nodes = ", ".join(self.module.node(f"!{{!{hint}}}") for hint in hints)
        itself = f"!{len(self.module.metadata)}"
        return self.module.node(f"distinct !{{{itself}, {nodes}}}")

    def write_graph(self, graph: Nest) -> None:
        labels = {block: self.new_label("block") for block in graph.blocks}
        merge = self.new_label("merge")
        arrivals: dict[Block | None, list[Arrival]] = {block: [] for block in (*graph.blocks, None)}
        phis = []
        self.jump(labels[graph.blocks[0]])
        for block in graph.blocks:
            self.start(labels[block])
            phis.append(self.reserve_phis(block.params))
            yielded = self.block(block)
            if block.exit.edges:
                self._leave(block.exit, labels, arrivals)
            else:
                arrivals[None].append((yielded, self.label))
                self.jump(merge)
        for block, first in zip(graph.blocks, phis):
            self.fill_phis(first, block.params, arrivals[block])
        self.start(merge)
        self.fill_phis(self.reserve_phis(graph.results), graph.results, arrivals[None])

    def _leave(self, exit: Exit, labels: dict[Block, str], arrivals: dict[Block | None, list[Arrival]]) -> None:
        targets, detours, seen = [], [], set()
        for edge in exit.edges:
            # A phi cannot tell two edges from one block apart, so the second goes through a block of its own.
            detour = self.new_label("edge") if edge.target in seen else ""
            seen.add(edge.target)
            targets.append(detour or labels[edge.target])
            if detour:
                detours.append((detour, labels[edge.target]))
            arrivals[edge.target].append(([self.names[arg] for arg in edge.args], detour or self.label))
        if not exit.selector:
            self.jump(targets[0])
        elif exit.op == "branch":
            self.branch(self.names[exit.selector], targets[0], targets[1], exit.weights)
        else:
            self._switch(exit.selector, exit.cases, targets)
        for detour, target in detours:
            self.start(detour)
            self.jump(target)

    def write_call(self, call: Nest) -> None:
        type = result_type(call.callee)
        text = f"call {type} {self.module.symbols[call.callee]}({', '.join(map(self.typed, call.args))})"
        whole = self.emit(text) if call.results else self.do(text)
        for i, result in enumerate(call.results):
            self.names[result] = whole if len(call.results) == 1 else self.emit(f"extractvalue {type} {whole}, {i}")

    def write_assert(self, value: Value) -> None:
        holds, fails = self.new_label("holds"), self.new_label("fails")
        self.branch(self.names[value.args[0]], holds, fails)
        self.start(fails)
        self.write_failure(value)
        self.do("unreachable")
        self.start(holds)

    def write_failure(self, assertion: Value) -> None:
        """Writes what a failed assertion does, which never goes on."""
        self.call("puts", "i32", [("ptr", self.module.string(assertion.attribute(Text).data))])
        self.call("fflush", "i32", [("ptr", "null")])
        self.call("abort", "void", [])

"""Puts the memory of an object's kernel on the heap, where it might not fit on the stack.

That is what invocations keep across barriers if the host chooses how many they are, and whatever a kernel declares past
`_MOST_STACK_BYTES`. It lives as long as one box of the grid runs.
"""

from spvforge.back.llvm.kernels import KernelWriter
from spvforge.back.llvm.module import ModuleText
from spvforge.back.llvm.types import symbol
from spvforge.ir import types
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Function, Value, operands_in
from spvforge.passes.simd.machine import MARGIN

_MOST_STACK_BYTES = 16 << 20  # a quarter of what the runtime's threads have
_OUT_OF_MEMORY = b"spvforge: out of memory for a workgroup; use a smaller one"

# A size_t is passed as a `ptr`, which has its width on every target. calloc checks the product for overflow.
_ALLOCATE = """\
define internal noalias ptr @spvforge.allocate(i32 %count, i32 %stride) nounwind {{
entry:
  %elements = inttoptr i32 %count to ptr
  %bytes = inttoptr i32 %stride to ptr
  %memory = call ptr {calloc}(ptr %elements, ptr %bytes)
  %failed = icmp eq ptr %memory, null
  br i1 %failed, label %fails, label %done
fails:
  call i32 {puts}(ptr {message})
  call i32 {fflush}(ptr null)
  call void {abort}()
  unreachable
done:
  ret ptr %memory
}}"""


def stack_symbol(prefix: str) -> str:
    """The name of a uint64_t with at least the bytes that a kernel declares on the stack, less its dynamic memory."""
    return f"spvforge.stack.{prefix}"


def _declared_bytes(kernel: Function) -> int:
    functions = [kernel]
    for function in functions:
        functions += (callee for callee in function.callees if callee not in functions)
    users = [function for function in functions if not function.ops.isdisjoint(("variable", "global"))]
    memory = {value for user in users for value in operands_in(user.block) if value.op in ("variable", "global")}
    on_stack = (value for value in memory if value.type.space in (types.FUNCTION, types.WORKGROUP))
    return sum(types.size_of(value.type.element) + 2 * MARGIN for value in on_stack)


class HeapWriter(KernelWriter):
    margin = MARGIN

    def __init__(self, module: ModuleText, function: Function, kernel: Kernel) -> None:
        super().__init__(module, function, kernel)
        self._stack_bytes = 0
        self._allocated: list[str] = []

    def write(self, prefix: str) -> None:
        super().write(prefix)
        if not self.kernel.internal:
            self.module.globals.append(
                f"{symbol(stack_symbol(prefix))} = hidden constant i64 {_declared_bytes(self.function)}"
            )

    def write_box(self) -> None:
        super().write_box()
        for memory in self._allocated:
            self.do(f"call void {self.module.declare('free', 'void', 'ptr')}(ptr {memory})")

    def unplaced(self, value: Value) -> str:
        if (value.op != "variable" and value.type.space != types.WORKGROUP) or types.is_dynamic_memory(value.type):
            return super().unplaced(value)
        type = value.type.element
        if type.kind == "array" and not type.count:  # an element for each invocation
            return self._on_heap(("%size.x", "%size.y", "%size.z"), types.stride_of(type))
        if self._stack_bytes + types.size_of(type) > _MOST_STACK_BYTES:
            return self._on_heap((str(types.size_of(type)), "1", "1"), 1)
        self._stack_bytes += types.size_of(type)
        return super().unplaced(value)

    def _on_heap(self, extent: tuple[str, str, str], stride: int) -> str:
        """An array with as many elements as the product of `extent`, between the margins."""
        name, spare = f"%heap{len(self._allocated)}", -(-2 * self.margin // max(stride, 1))
        self._allocated.append(f"{name}.start")
        self.allocas += [
            f"  {name}.plane = mul i32 {extent[0]}, {extent[1]}",
            f"  {name}.count = mul i32 {name}.plane, {extent[2]}",
            f"  {name}.room = add i32 {name}.count, {spare}",
            f"  {name}.start = call ptr {self._allocator()}(i32 {name}.room, i32 {stride})",
            f"  {name} = getelementptr i8, ptr {name}.start, i32 {self.margin}",
        ]
        return name

    def _allocator(self) -> str:
        module = self.module
        module.declarations["spvforge.allocate"] = _ALLOCATE.format(
            calloc=module.declare("calloc", "noalias ptr", "ptr, ptr"),
            puts=module.declare("puts", "i32", "ptr"),
            fflush=module.declare("fflush", "i32", "ptr"),
            abort=module.declare("abort", "void", ""),
            message=module.string(_OUT_OF_MEMORY),
        )
        return "@spvforge.allocate"

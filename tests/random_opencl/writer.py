"""Writes a kernel that casts, steps, chooses and stores pointers, and has no undefined behaviour.

All memory comes in regions of 64 bytes, and an invocation writes only its own. The pointers that live across statements
lead to the start of a region, so each statement stands alone and can be dropped.
"""

import random

WORKGROUP, GROUPS, REGION = 8, 2, 64
INTEGERS = {"char": 1, "uchar": 1, "short": 2, "ushort": 2, "int": 4, "uint": 4, "long": 8, "ulong": 8}
SIZES = INTEGERS | {"float": 4, "double": 8}
VECTORS = {f"{name}{n}": size * n for name, size in SIZES.items() for n in (2, 4, 8) if size * n <= 16}
SPACES = ("global", "local", "private", "generic")
MEMBERS = ("char {}", "ushort {}", "int {}", "ulong {}", "uchar {}[4]", "short {}[4]", "uint {}[4]")

_STATEMENTS = []
_LOCALS = (
    "local uint "
    + ", ".join(f"{name}[{16 * WORKGROUP}] __attribute__((aligned(16)))" for name in ("near", "far"))
    + ";"
)
_KERNEL = """\
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
{aliases}
typedef struct __attribute__((may_alias{packing})) {{ {members} }} Item;
typedef struct {{ char tag; uint4 lanes; short steps[4]; double scale; }} Settings;
constant uint table[16] __attribute__((aligned(16))) = {{{table}}};
{functions}
kernel void k(global uint *first, global uint *second, global const uint *input, {near}, {far},
              Settings settings, global uint *results, int n) {{
  local uint tile[{words}] __attribute__((aligned(16)));
  {locals}
  uint own[16] __attribute__((aligned(16))), spare[16] __attribute__((aligned(16)));
  size_t id = get_global_id(0);
  int lane = get_local_id(0);
  uint x = input[id], y = n;
  global uint *global0 = first + 16 * id, *global1 = second + 16 * id;
  local uint *local0 = near + 16 * lane, *local1 = tile + 16 * lane, *local2 = far + 16 * lane;
  private uint *private0 = own, *private1 = spare;
  generic uint *generic0 = global0, *generic1 = local1;
  for (int i = 0; i < 16; i++) {{
    own[i] = x + i; spare[i] = x * i; local0[i] = x ^ i; local1[i] = x - i; local2[i] = y + i;
  }}
{body}
  for (int i = 0; i < 16; i++)
    y = y * 31 + own[i] + 3 * spare[i] + 5 * near[16 * lane + i] + 7 * tile[16 * lane + i] + 11 * far[16 * lane + i];
  results[2 * id + 2] = x;
  results[2 * id + 3] = y;
}}
"""


def statement(write):
    _STATEMENTS.append(write)
    return write


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.choice = self.random.choice
        self.spaces = self.random.sample(SPACES, self.random.randint(1, 4))
        self.types = self.random.sample(sorted(SIZES | VECTORS), self.random.randint(1, 6))
        self.members = [self.choice(MEMBERS).format(f"m{i}") for i in range(self.random.randint(1, 3))]
        self.packing = self.choice(["", "", ", packed"])
        self.table = ", ".join(f"{self.random.getrandbits(32)}u" for _ in range(16))
        self.functions = []
        self.depth = 0
        self.statements = [
            self.choice([self.statement] * 6 + [self.exchange])() for _ in range(self.random.randint(3, 12))
        ]
        self.has_local_parameters = self.random.random() < 0.5

    def source(self, statements):
        body = "\n".join(f"  {each}" for each in statements)
        return _KERNEL.format(
            aliases=" ".join(f"typedef {name} __attribute__((may_alias)) any_{name};" for name in SIZES | VECTORS),
            near="local uint *near" if self.has_local_parameters else "int unused",
            far="local uint *far" if self.has_local_parameters else "int idle",
            locals="" if self.has_local_parameters else _LOCALS,
            packing=self.packing,
            members=" ".join(f"{member};" for member in self.members),
            table=self.table,
            functions="\n".join(text for i, text in enumerate(self.functions) if f"f{i}(" in body),
            words=16 * WORKGROUP,
            body=body,
        )

    def statement(self):
        self.depth += 1
        text = self.choice([each for each in _STATEMENTS if self.depth < 3 or each not in (branch, loop)])(self)
        self.depth -= 1
        return text

    def exchange(self):
        """Reads the region of a neighbour, which needs all invocations."""
        barrier, memory = "barrier(CLK_LOCAL_MEM_FENCE);", self.choice(["near", "far", "tile"])
        region = f"{memory} + 16 * ((lane + {self.random.randint(1, 7)}) % {WORKGROUP})"
        return f"{barrier} {self.absorb(*self.element('local', region))} {barrier}"

    def function(self, result, parameters, body):
        name, inlining = f"f{len(self.functions)}", self.choice(["", "__attribute__((noinline))"])
        self.functions.append(f"{inlining} {result} {name}({parameters}) {{ {body} }}")
        return name

    def number(self):
        return self.choice(["x", "y", "(x >> 7)", "(x + y)", "(uint)lane", "(uint)n", f"{self.random.getrandbits(8)}u"])

    def below(self, count):
        return self.choice(
            [f"{self.random.randrange(count)}", f"{self.number()} % {count}", f"(int)({self.number()} % {count})"]
        )

    def condition(self):
        return self.choice([f"{self.number()} & {1 << self.random.randrange(4)}", "x < y", "n > 2", "lane < 3"])

    def pointer(self, space):
        return f"{space}{self.random.randrange(3 if space == 'local' else 2)}"

    def region(self, space):
        """The start of a region that a pointer to `space` can lead to."""
        return self.pointer(self.choice(SPACES) if space == "generic" else space)

    def place(self, reads=False):
        """A space and a region."""
        if reads and self.random.random() < 0.25:
            return self.choice([("constant", "table"), ("global const", "input + 16")])
        space = self.choice(self.spaces)
        return space, self.pointer(space)

    def element(self, space, region, type=None):
        """The type and the lvalue of something in a region."""
        type = type or self.choice(self.types)
        size = (SIZES | VECTORS)[type]
        index = self.below(REGION // size)
        if self.random.random() < 0.3:
            return type, f"*({space} any_{type} *)(({space} char *)({region}) + {size} * ({index}))"
        return type, f"(({space} any_{type} *)({region}))[{index}]"

    def absorb(self, type, value):
        """Mixes the bits of a value into `x` or `y`."""
        scalar = type.rstrip("248")
        lane = f"({value}).s{self.random.randrange(int(type[-1]))}" if type in VECTORS else value
        bits = {"float": f"as_uint({lane})", "double": f"as_ulong({lane})"}.get(scalar, lane)
        name = self.choice("xy")
        return f"{{ ulong bits = {bits}; {name} = {name} * 33 + (uint)bits + (uint)(bits >> 32); }}"

    def member(self):
        member = self.choice(self.members).split()[1]
        return member.replace("[4]", f"[{self.below(4)}]")


@statement
def load(w):
    return w.absorb(*w.element(*w.place(reads=True)))


@statement
def store(w):
    type, target = w.element(*w.place())
    return f"{target} = ({type})({type.rstrip('248')})({w.number()} & 0xFFFF);"


@statement
def move(w):
    type, target = w.element(*w.place())
    return f"{target} = {w.element(*w.place(reads=True), type)[1]};"


@statement
def choose(w):
    space = w.choice(w.spaces)
    return f"if ({w.condition()}) {w.pointer(space)} = {w.region(space)}; else {w.pointer(space)} = {w.region(space)};"


@statement
def choose_from_array(w):
    space = w.choice(w.spaces)
    regions = ", ".join(w.region(space) for _ in range(3))
    return f"{{ {space} uint *all[3] = {{{regions}}}; {w.pointer(space)} = all[{w.below(3)}]; }}"


@statement
def keep_in_struct(w):
    space = w.choice(w.spaces)
    pair = f"struct {{ char tag; {space} uint *to; }} a = {{1, {w.region(space)}}}, b = {{2, {w.region(space)}}}"
    return f"{{ {pair}; if ({w.condition()}) a = b; {w.pointer(space)} = a.to; y += a.tag; }}"


@statement
def walk(w):
    (space, region), type = w.place(reads=True), w.choice(w.types)
    count = REGION // (SIZES | VECTORS)[type]
    start, step = f"{space} any_{type} *p = ({space} any_{type} *)({region})", w.absorb(type, "*p")
    return w.choice(
        [
            f"{{ {start}, *end = p + {w.below(count)}; for (; p != end; p++) {step} }}",
            f"{{ {start}, *low = p; for (p += {w.below(count)}; p > low; p--) {step} }}",
            f"{{ {start}; for (int i = 0; i < n % {count}; i++, p++) {step} }}",
            f"{{ {start}, *low = p; while (p < low + {count - 1} && x % 5) {{ {step} p++; }} y += p - low; }}",
        ]
    )


@statement
def compare(w):
    space = w.choice(w.spaces)
    return f"y += {w.pointer(space)} == {w.pointer(space)};"


@statement
def maybe_null(w):
    space, region = w.place()
    return f"{{ {space} uint *p = {w.condition()} ? {region} : 0; if (p) x += p[{w.below(16)}]; }}"


@statement
def through_number(w):
    space, region = w.place()
    return f"x += *({space} uint *)(((ulong){region} + {w.below(REGION)}) & ~3UL);"


@statement
def member(w):
    space, region = w.place()
    return (
        f"(({space} Item *){region})->{w.member()} ^= {w.number()} & 63; y += (({space} Item *){region})->{w.member()};"
    )


@statement
def copy_struct(w):
    (source_space, source), (space, target) = w.place(reads=True), w.place()
    change = w.function(
        "uint", "Item item, uint x, uint y, int lane, int n", f"item.{w.member()} ^= 1; return item.{w.member()};"
    )
    copies = " ".join(f"(({space} Item *){target})->{name} = item.{name};" for name in [w.member()])
    return f"{{ Item item = *({source_space} Item *)({source}); x += {change}(item, x, y, lane, n); {copies} }}"


@statement
def copy_bytes(w):
    space, region = w.place()
    return f"__builtin_memcpy(({space} char *){region} + {w.below(8)}, input + {w.below(8)}, {w.below(50)});"


@statement
def setting(w):
    return w.absorb(
        *w.choice(
            [
                ("char", "settings.tag"),
                ("uint4", "settings.lanes"),
                ("double", "settings.scale"),
                ("short", f"settings.steps[{w.below(4)}]"),
            ]
        )
    )


@statement
def call(w):
    space = w.choice(w.spaces)
    pick = w.function(
        f"{space} uint *", f"{space} uint *a, {space} uint **b, uint x", "a[x % 16] += 1; return x & 2 ? a : *b;"
    )
    return f"{w.pointer(space)} = {pick}({w.region(space)}, &{w.pointer(space)}, {w.number()});"


@statement
def vector_functions(w):
    space, region = w.place()
    count = w.choice([2, 3, 4, 8])
    loaded = f"vload{count}({w.below(16 // count)}, input + {w.below(4)})"
    return f"vstore{count}({loaded} + x, {w.below(16 // count)}, {region});" if space != "generic" else load(w)


@statement
def halves(w):
    mode = w.choice(["", "_rte", "_rtz", "_rtp", "_rtn"])
    stored = f"vstore_half{mode}((int)x * 0x1p-{w.choice([12, 20, 45])}f, 1, (private half *)pair);"
    return f"{{ ushort pair[2] = {{0, 0}}; {stored} y += as_uint(vload_half(1, (private half *)pair)); }}"


@statement
def atomic(w):
    return f"atomic_add(results + {w.below(2)}, {w.number()});"


@statement
def convert(w):
    source, target = w.choice(sorted(SIZES)), w.choice(sorted(INTEGERS))
    if source in INTEGERS:  # Clang takes the operand's sign to be the opposite of the result's.
        target = target.removeprefix("u") if source.startswith("u") else f"u{target.removeprefix('u')}"
        return w.absorb(target, f"convert_{target}_sat(({source})((ulong)x * y * x >> {w.choice([0, 30, 50])}))")
    scaled = f"({source})(int)x * 0x1p{w.choice([-30, -22, -14, 0, 1, 33])}f"
    return w.absorb(target, f"convert_{target}_sat{w.choice(['', '_rte', '_rtz', '_rtp', '_rtn'])}({scaled})")


@statement
def convert_to_float(w):
    mode = w.choice(["_rte", "_rtz", "_rtp", "_rtn"])
    return w.absorb("float", f"convert_float{mode}(({w.choice(['int', 'uint', 'long', 'ulong'])})((ulong)x * y))")


@statement
def switch(w):
    cases = " ".join(f"case {i}: picked = {w.random.getrandbits(16)}; break;" for i in range(6))
    return f"{{ uint picked = 1; switch ({w.below(8)}) {{ {cases} }} x += picked; }}"


@statement
def branch(w):
    return f"if ({w.condition()}) {{ {w.statement()} }} else {{ {w.statement()} }}"


@statement
def loop(w):
    i = f"i{w.depth}"
    return f"for (int {i} = {w.below(4)}; {i} > 0; {i}--) {{ {w.statement()} {w.statement()} }}"

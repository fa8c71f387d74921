"""Seeded kernels in OpenCL C, each on one line, with the verdict that a model of their one access gives.

The scenario `runs_kernels` runs them on 16 work-items. Each gets five arrays (see ARRAYS), a table of those five in
device memory, a struct with the same five, 1,000 bytes of local memory, and a 1 that the compiler cannot see.
"""

import random
import re
from dataclasses import dataclass

WORK_ITEMS = 16
# The third takes what is loaded. Of the last two, one has been freed and one is null.
ARRAYS = {"odd": 1003, "pinned": 2048, "out": 2048, "freed": 1024, "null": 0}
LOCAL_BYTES = {"tile": 1000, "own_tile": 512}

PRELUDE = """\
typedef struct { char tag; struct { struct { global char* at; } all[5]; } arrays; } Nested;
typedef struct { int part[6]; } Record;
typedef int8 __attribute__((aligned(16))) Wide;
__attribute__((noinline)) char* moved(char* pointer, long by) { return pointer + by; }
"""
PARAMETERS = (", ".join(f"global char* {name}" for name in ARRAYS)
              + ", global char* global* table, Nested nested, local char* tile, long one")

# It writes all of it first, and may read it afterwards, or the compiler would drop the access.
WITH_LOCAL_MEMORY = ("local char own_tile[512] __attribute__((aligned(16))); "
                     "for (long i = 0; i < 1000 * one; ++i) tile[i] = own_tile[i %% 512] = (char)one; "
                     "barrier(CLK_LOCAL_MEM_FENCE); %s if (one == 2) *out = p[*odd];")

# The size, the alignment, whether it writes, and the statement. P is the pointer, and OUT a place for the result.
# OWN is the pointer's address space, and SPACE is that or the generic one.
ACCESSES = [
    (1, 1, False, "*OUT = *P;"),
    (2, 2, True, "*(SPACE short*)P = 7;"),
    (8, 8, False, "*(global long*)OUT = *(SPACE long*)P;"),
    (16, 16, True, "*(SPACE int4*)P = (int4)(7);"),
    (32, 16, False, "*(global Wide*)OUT = *(SPACE Wide*)P;"),
    (24, 4, False, "*(global Record*)OUT = *(SPACE Record*)P;"),
    (4, 4, True, "atomic_add((OWN int*)P, 7);"),
    (12, 4, False, "vstore3(vload3(one, (SPACE int*)P - 3), 0, (global int*)OUT);"),
    (8, 2, True, "vstore4((short4)(7), -one, (SPACE short*)P + 4);"),
    (2, 2, False, "*(global float*)OUT = vload_half(0, (SPACE half*)P);"),
    (4, 2, True, "vstore_half2((float2)(7), 0, (SPACE half*)P);"),
    (4, 4, True, "*(global float*)OUT = frexp((float)one, (SPACE int*)P);"),
]


@dataclass
class Kernel:
    name: str
    line: int
    source: str
    verdict: dict | None  # the type, count and access of its finding


def start_of(chance, array):
    """An expression for the start of the array."""
    if array in LOCAL_BYTES:
        return array
    index = list(ARRAYS).index(array)
    start = chance.choice([array, f"table[{index}]", f"table[one + {index - 1}]", f"nested.arrays.all[{index}].at"])
    return chance.choice([start, start, f"(one == 1 ? {start} : out)", f"(get_global_id(0) > 99 ? out : {start})"])


def walk(chance, space, offset):
    """Statements that move `p` by that many bytes, in steps that may leave the array and come back."""
    statements = []
    for _ in range(chance.randrange(3)):
        step = chance.randint(-900, 900)
        offset -= step
        forms = [f"p += {step} * one;", f"for (long i = 0; i < {abs(step)} * one; ++i) p += {1 if step > 0 else -1};",
                 f"if (one == 1) p += {step}; else p -= 8;"]
        if space == "global":
            forms += [f"p = (global char*)((ulong)p + {step} * one);", f"p = (global char*)moved(p, {step});"]
        statements.append(chance.choice(forms))
    return " ".join([*statements, f"p += {offset} * one;"])


def kernel(chance, name, line):
    array = chance.choice(["odd", "odd", "pinned", "pinned", "tile", "own_tile", "freed", "null"])
    allocated = (ARRAYS | LOCAL_BYTES)[array]
    space = "local" if array in LOCAL_BYTES else "global"
    size, alignment, writes, statement = chance.choice(ACCESSES)
    stride = chance.choice([1, -1]) * size
    span = size * WORK_ITEMS
    lowest = chance.choice([0, allocated - span, allocated - span, chance.randint(0, max(allocated - span, 0)),
                            -chance.randint(1, span), allocated - span + chance.randint(1, span)])
    first = lowest // alignment * alignment + (0 if stride > 0 else span - size)
    offsets = [first + stride * item for item in range(WORK_ITEMS)]
    bad = [item for item, offset in enumerate(offsets) if array == "freed" or not 0 <= offset <= allocated - size]

    # A pointer into local memory is judged by the one that it was last loaded as, so it is not moved outside and kept.
    steps, place = (walk(chance, space, first), "0") if space == "global" else ("", f"{first} * one")
    pointer = f"(p + {place} + {stride} * (long)get_global_id(0))"
    statement = re.sub(r"\bP\b", pointer, statement.replace("OUT", "(out + 32 * get_global_id(0))"))
    statement = statement.replace("SPACE", chance.choice([space, "generic"])).replace("OWN", space)
    body = f"{space} char* p = {start_of(chance, array)}; {steps} {statement}"
    source = f"kernel void {name}({PARAMETERS}) {{ {WITH_LOCAL_MEMORY % body if space == 'local' else body} }}\n"
    if not bad:
        return Kernel(name, line, source, None)
    kind = {"freed": "use-after-destroy", "null": "invalid-access"}.get(array, "out-of-bounds")
    access = {"write": writes, "size": size, "offset": offsets[bad[0]] if allocated else 0, "allocated": allocated,
              "work_item": [bad[0], 0, 0]}
    return Kernel(name, line, source, {"type": kind, "count": len(bad)} | access)


def kernels(seed, count):
    """The source of a module, and its kernels."""
    chance = random.Random(seed)
    made = [kernel(chance, f"k{number}", PRELUDE.count("\n") + 1 + number) for number in range(count)]
    return PRELUDE + "".join(each.source for each in made), made

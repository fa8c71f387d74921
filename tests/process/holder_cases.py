"""Who holds an array, on any interpreter that zeleak knows. A test module runs these by deriving a class."""

import pytest
from harness import WITH_MODULE

HOLDERS = """
import collections, functools, threading, types, weakref
import gpu, zeleak

class Model:
    shared = gpu.Array(1)
    def __init__(self):
        self.layers = [None, (gpu.Array(2),)]

class Slotted:
    __slots__ = ["weight", "unset"]

class WithDict(gpu.Block):
    def __init__(self, size):
        super().__init__(size)
        self.__sycl_usm_array_interface__ = {"data": (self.pointer.value + 1, False), "syclobj": "gpu"}

def closure():
    captured = gpu.Array(5)
    return lambda: captured

@functools.lru_cache
def load(name):
    return gpu.Array(6)

model, slotted, function = Model(), Slotted(), closure()
slotted.weight = gpu.Array(3)
REGISTRY = {"embedding": gpu.Array(4)}
REGISTRY[1, "a\\n"] = collections.deque([WithDict(7)])
load("x")
near = gpu.Array(8)
far = [[near]]
lost = gpu.Array(9)
gpu.lose(lost)
weak = weakref.ref(lost)
del lost
unknown = gpu.Block(10)

def main():
    batch = {"x": gpu.Array(11)}
    for site in zeleak.snapshot().sites:
        print(site.bytes, site.held_by)
    del batch
    print("live", zeleak.live_since(0))

main()
"""

HOSTILE = """
import sys, types, gpu, zeleak

def trap(*arguments):
    if armed:
        print("ran", arguments[1:])
    return 0

class Meta(type):
    __hash__ = __eq__ = __repr__ = __instancecheck__ = trap

class Key(metaclass=Meta):
    __hash__ = __repr__ = __str__ = __getattr__ = __bool__ = __len__ = __iter__ = trap
    __class__ = __dict__ = property(trap)

class Items(dict):
    items = values = keys = __iter__ = __getitem__ = __contains__ = trap

class Lazy(types.ModuleType):
    __getattribute__ = trap

armed = False
holder = Key()
holder.items = Items({Key(): gpu.Array(1)})
zeleak.snapshot()
sys.modules["lazy"] = Lazy("lazy")
before = set(sys.modules)
armed = True
print(zeleak.snapshot().sites[0].held_by, set(sys.modules) - before)
armed = False
"""

KEEPERS = {
    "sleeping daemon": "threading.Thread(target=lambda: threading.Event().wait(), daemon=True).start()",
    "daemon that made calls": """
def work():
    for item in (each for each in [gpu.Array(3), gpu.Array(3)]):
        ready.set()
        threading.Event().wait()
ready = threading.Event()
threading.Thread(target=work, daemon=True).start()
ready.wait()""",
    "frozen": "cycle = [kept]; cycle.append(cycle); gc.freeze()",
}


class HolderCases:
    @pytest.fixture
    def script(self, lab, python):
        return lambda text: lab.run(python, "-B", lab.write("train.py", text), env={"PYTHONPATH": WITH_MODULE},
                                    flags=["--alloc-fn=^__init__$"])

    def test_each_is_named_by_its_shortest_path(self, script):
        outcome = script(HOLDERS)
        found = dict(line.split(" ", 1) for line in outcome.out.splitlines())
        assert found.pop("6").startswith("train.load."), "the insides of lru_cache differ between versions"
        assert found == {
            "1": "train.Model.shared", "2": "train.model.layers[1][0]", "3": "train.slotted.weight",
            "4": "train.REGISTRY['embedding']", "5": "train.function.__closure__[0].cell_contents",
            "7": "train.REGISTRY[(1, 'a\\n')][0]", "8": "train.near", "9": "None", "10": "None",
            "11": "train.main.<locals>.batch['x']",
            "live": "11",  # ten blocks and the context: the walk has not kept main's variable alive
        }, outcome.err
        assert [(each["bytes"], each["lost_reference"]) for each in outcome.open] == [(9, True)]

    def test_the_walk_runs_none_of_the_programs_code(self, script):
        outcome = script(HOSTILE)
        assert (outcome.status, outcome.out.endswith("[<Key>] set()\n"), "ran" in outcome.out) == (0, True, False), (
            outcome.out + outcome.err)

    @pytest.mark.parametrize("keeper", KEEPERS)
    @pytest.mark.parametrize("loses", [False, True])
    def test_at_exit_only_what_has_lost_its_reference_is_a_leak(self, script, keeper, loses):
        outcome = script(f"import gc, gpu, threading\nkept = gpu.Array(1)\n{KEEPERS[keeper]}\n"
                         + "gpu.lose(gpu.Array(2))" * loses)
        assert (outcome.status, [each["bytes"] for each in outcome.open]) == ((23, [2]) if loses else (0, []))
        kept = outcome.the(bytes=1)
        assert (kept["held_by"], kept["suppressed_by"]) == ("train.kept", "Python, which still refers to it")

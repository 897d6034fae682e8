"""What the guest's programs and modules are known to do."""

import bisect
import re
from collections import Counter, namedtuple

from harness import share
from machine import HERE, output

HOT_MOD, ALT_MOD, REBUILT_MOD = "/modules/hot/hot-mod.ko", "/modules/alt/alt-mod.ko", "/modules/rebuilt/hot-mod.ko"
LOOPS = ("text", "unlikely", "own", "inliner")
KERNEL = "[kernel.kallsyms]"
KERNEL_SPACE, MODULE_SPACE = 0xffff800000000000, 0xffffffffc0000000


def build_id(path):
    return re.search(r"Build ID: (\w+)", output("readelf", "-n", path))[1]


def is_address(name):
    return bool(re.fullmatch(r"0x[0-9a-f]+|\[unknown\]", name))


def assert_loops_named(box, *arguments, prefix="hot", module="[hot_mod]"):
    """`spin` names itself after the function that it has the module run, and the four take equally long."""
    counts = box.counts("comm,dso,symbol", *arguments)
    functions = [f"{prefix}_{loop}" for loop in LOOPS]
    spinning = Counter({key: count for key, count in counts.items() if key[0] in functions})
    for function in functions:
        assert 0.2 < share(spinning, (function, module, function)) < 0.3, counts
    for comm, dso, symbol in spinning:
        if dso == module or symbol.startswith(("hot_", "alt_")):
            assert dso == module and symbol in (comm, f"{prefix}_write", f"{prefix}_note"), counts


def line_of(comment):
    """The number of the line of our module that has this comment."""
    lines = (HERE / "module/hot-mod.c").read_text().splitlines()
    number, = (number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)
    return number


Instruction = namedtuple("Instruction", "percent address text line source")


def instructions(listing):
    """Reads the output of `annotate`. Each instruction comes with the source line that was last shown."""
    found, line, source = [], None, None
    for row in listing.splitlines():
        if match := re.fullmatch(r" *(\d+\.\d+) : +([0-9a-f]+):\s+(.*)", row):
            found.append(Instruction(float(match[1]), int(match[2], 16), match[3], line, source))
        elif match := re.fullmatch(r" *: (\d+) +(.*)", row):
            line, source = int(match[1]), match[2]
    assert found and sum(each.percent for each in found) > 95, listing
    return found


def calls(found):
    return [re.search(r"<(.*?)>|$", each.text)[1] for each in found if each.text.startswith("call")]


class Kallsyms:
    """The guest's own list of functions."""

    def __init__(self, box):
        self.names = {}
        for line in box.run("cat", "/proc/kallsyms").stdout.splitlines():
            address, kind, name, *module = line.split()
            if kind in "tTwW":
                self.names.setdefault(int(address, 16), set()).add((name, module[0] if module else KERNEL))
        self.starts = sorted(self.names)

    def start(self, address):
        return self.starts[bisect.bisect(self.starts, address) - 1]

    def assert_agrees(self, samples, labels=frozenset()):
        """Each kernel frame has the module and one of the names that the list gives, unless that is among `labels`."""
        frames = {(frame, depth > 0) for sample in samples for depth, frame in enumerate(sample.frames)
                  if frame.address >= KERNEL_SPACE}
        assert frames
        wrong = []
        for frame, is_caller in frames:
            # The frame that an interrupt stopped looks like a caller, though its address is exact.
            known = self.names[self.start(frame.address)] | self.names[self.start(frame.address - is_caller)]
            if (frame.symbol, label(frame.dso)) not in known and not any(name in labels for name, _ in known):
                wrong.append(f"{frame.address:x} {frame.symbol} {frame.dso} is {known}")
        assert not wrong, "\n".join(sorted(wrong)[:30])


def label(dso):
    """What `report` calls a module, for which `script` may give a path."""
    return dso if dso.startswith("[") else "[" + dso.split("/")[-1].split(".")[0].replace("-", "_") + "]"

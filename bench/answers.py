"""Checks that two tools gave the same answer, allowing for the differences that we intend."""

import re
from collections import Counter

# Aliases, such as write for __GI___libc_write, may account for this share of the samples.
ALIAS_ALLOWANCE = 0.1


class Disagreement(Exception):
    pass


def _rows(report: str) -> list[list[str]]:
    lines = [line for line in report.split("\n") if "\t" in line and line[0] != "#"]
    return [[cell.strip() for cell in line.split("\t")] for line in lines]


def _short(symbol: str) -> str:
    return re.split(r"[(@]", symbol[len("[.] "):].replace("(anonymous namespace)", "{}"))[0]


def same_flat_report(ours: str, theirs: str) -> None:
    """Takes `report -n -t TAB -s dso,sym`: each file has the same count, and what they name we name alike."""
    files: list[Counter[str]] = [Counter(), Counter()]
    names: list[Counter[str]] = [Counter(), Counter()]
    for side, report in enumerate((ours, theirs)):
        for _, samples, dso, symbol in _rows(report):
            files[side][dso] += int(samples)
            if "0x" not in symbol and not dso.startswith("[JIT]"):
                names[side][_short(symbol)] += int(samples)
    total = sum(files[1].values())
    if not total or sum(files[0].values()) != total or sum((files[0] - files[1]).values()) > total / 1000:
        raise Disagreement(f"samples by file differ: {files[0] - files[1]} against {files[1] - files[0]}")
    if sum((names[1] - names[0]).values()) > ALIAS_ALLOWANCE * total:
        raise Disagreement(f"names differ: {(names[1] - names[0]).most_common(5)}")


def same_stacks(ours: str, theirs: str) -> None:
    """Takes `script -F tid,ip,dso`: each stack goes through the same files, as far as the shorter one goes."""
    def stacks(text: str) -> list[list[str]]:
        return [re.findall(r"\((/.*|\[kernel.*)\)", sample) for sample in text.split("\n\n")]

    pairs = list(zip(stacks(ours), stacks(theirs), strict=True))
    different = sum(any(a != b for a, b in zip(*pair)) for pair in pairs)
    if len(pairs) < 2 or different > len(pairs) / 100:
        raise Disagreement(f"{different} of {len(pairs)} stacks differ")


def same_annotation(ours: str, theirs: str) -> None:
    """Takes `annotate -n`: the same instructions have the same numbers of samples."""
    sampled = [re.findall(r"^ +([1-9]\d*) +: +([0-9a-f]+): +(\w+)", text, re.M) for text in (ours, theirs)]
    if not sampled[0] or sampled[0] != sampled[1]:
        raise Disagreement(f"instructions differ: {sorted(set(sampled[0]) ^ set(sampled[1]))[:5]}")

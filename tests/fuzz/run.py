"""Runs the fuzz targets, each in a temporary folder.

With --seconds, libFuzzer searches, and keeps its corpus and findings beside the fuzzer. Without, the inputs are the
seeds, those in regressions/ and mutations made here. libFuzzer's own would follow coverage, which varies with the
timing of threads and with every change to the code, so even a fixed seed would not repeat a run.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import seeds  # noqa: E402

# The first byte of an input picks a command, and no target has more than these.
COMMANDS = 18
MUTATIONS = 400


def mutated(chance, seed):
    changed = bytearray(seed)
    for _ in range(chance.choice([1, 1, 2, 6])):
        at, width = chance.randrange(len(changed)), chance.choice([1, 1, 2, 4, 8])
        source = chance.randrange(len(changed))
        changed[at:at + width] = chance.choice([bytes(width), b"\xff" * width, chance.randbytes(width),
                                                changed[source:source + width]])
    return bytes(changed[:chance.randrange(len(changed)) + 1] if chance.random() < 0.1 else changed)


def save(folder, inputs):
    folder.mkdir()
    for index, content in enumerate(inputs):
        (folder / str(index)).write_bytes(content)
    return sorted(folder.iterdir())


def run_fuzzer(name, fuzzer, box, log, *arguments):
    """Whether all went well. If not, the end of the log is printed."""
    environment = {"FUZZ_TARGET": name, "HOME": "home", "SYSFS_PATH": "sys", "TRACEFS_PATH": "tracing",
                   "PATH": os.environ["PATH"], "LIBPFM_FORCE_PMU": "skl", "UBSAN_OPTIONS": "print_stacktrace=1",
                   "ASAN_OPTIONS": "quarantine_size_mb=32:print_legend=0",
                   "LSAN_OPTIONS": f"suppressions='{HERE}/known-leaks'"}
    with open(log, "wb") as out:
        status = subprocess.run([fuzzer, f"-artifact_prefix={log.parent}/", "-rss_limit_mb=4096",
                                 "-malloc_limit_mb=2048", *arguments], cwd=box, env=environment,
                                stdin=subprocess.DEVNULL, stdout=out, stderr=out).returncode
    if status:
        print(*log.read_text(errors="replace").splitlines()[-150:], f"{name}: FAILED", sep="\n")
    return status == 0


def run_target(name, options, scratch):
    box, kept = scratch / "box", options.fuzzer.parent / name
    log = kept / ("search.log" if options.seconds else "quick.log")
    for folder in box, kept / "corpus":
        folder.mkdir(parents=True, exist_ok=True)
    make, proof = seeds.TARGETS[name]
    inputs = [bytes([command]) + seed for seed in make(box) for command in range(COMMANDS)]
    inputs += [path.read_bytes() for path in sorted(HERE.glob(f"regressions/{name}/*"))]
    if not run_fuzzer(name, options.fuzzer, box, log, *save(scratch / "first", inputs[:1])):
        return False
    if proof and proof not in (box / "printed").read_text():
        print(log.read_text(), f"{name}: FAILED: the first seed does not print '{proof}', so it tests nothing")
        return False
    if options.input:
        arguments = [options.input]
    elif options.seconds:
        save(scratch / "inputs", inputs)
        arguments = [f"-max_total_time={options.seconds}", "-timeout=25", "-close_fd_mask=2", "-len_control=0",
                     f"-max_len={2 * max(map(len, inputs))}", kept / "corpus", scratch / "inputs"]
    else:
        chance = random.Random(name)
        inputs += [mutated(chance, chance.choice(inputs)) for _ in range(MUTATIONS)]
        arguments = ["-timeout=300", "-close_fd_mask=2", *save(scratch / "inputs", inputs)]
    if not run_fuzzer(name, options.fuzzer, box, log, *arguments):
        return False
    lines = log.read_text(errors="replace").splitlines()
    print(f"{name}:", next((line for line in lines if "\tDONE " in line), "passed"), flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", type=lambda path: Path(path).resolve())
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--input", type=lambda path: Path(path).resolve(), help="run this one alone")
    parser.add_argument("targets", nargs="*", metavar="target", help=", ".join(seeds.TARGETS))
    options = parser.parse_intermixed_args()
    passed = True
    for name in options.targets or seeds.TARGETS:
        if name not in seeds.TARGETS:
            parser.error(f"there is no target '{name}'; there are {', '.join(seeds.TARGETS)}")
        with tempfile.TemporaryDirectory(prefix="fuzz-perf-") as scratch:
            passed &= run_target(name, options, Path(scratch))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

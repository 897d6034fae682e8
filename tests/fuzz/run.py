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


def run_target(name, options, scratch):
    box, kept = scratch / "box", options.fuzzer.parent / name
    for folder in box, kept / "corpus":
        folder.mkdir(parents=True, exist_ok=True)
    inputs = [bytes([command]) + seed for seed in seeds.TARGETS[name](box) for command in range(COMMANDS)]
    inputs += [path.read_bytes() for path in sorted(HERE.glob(f"regressions/{name}/*"))]
    if options.input:
        arguments = [options.input]
    elif options.seconds:
        save(scratch / "inputs", inputs)
        arguments = [f"-max_total_time={options.seconds}", "-timeout=25", "-close_fd_mask=2", "-print_final_stats=1",
                     "-len_control=0", f"-max_len={2 * max(map(len, inputs))}",
                     kept / "corpus", scratch / "inputs"]
    else:
        chance = random.Random(name)
        inputs += [mutated(chance, chance.choice(inputs)) for _ in range(MUTATIONS)]
        arguments = ["-timeout=600", "-close_fd_mask=2", *save(scratch / "inputs", inputs)]
    environment = {"FUZZ_TARGET": name, "HOME": "home", "SYSFS_PATH": "sys", "TRACEFS_PATH": "tracing",
                   "PATH": os.environ["PATH"], "LIBPFM_FORCE_PMU": "skl", "UBSAN_OPTIONS": "print_stacktrace=1",
                   "ASAN_OPTIONS": "quarantine_size_mb=32:print_legend=0", "LSAN_OPTIONS": f"suppressions='{HERE}/known-leaks'"}
    log_path = kept / ("search.log" if options.seconds else "quick.log")
    with open(log_path, "wb") as log:
        status = subprocess.run([options.fuzzer, f"-artifact_prefix={kept}/", "-rss_limit_mb=4096",
                                 "-malloc_limit_mb=2048", *arguments], cwd=box, env=environment,
                                stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode
    lines = log_path.read_text(errors="replace").splitlines()
    if status or options.input:
        print(*lines[-150:], sep="\n")
    ending = next((line for line in lines if "\tDONE " in line), f"{len(inputs)} inputs")
    print(f"{name}: {'FAILED' if status else ending}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", type=lambda path: Path(path).resolve())
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--input", type=lambda path: Path(path).resolve(), help="run this one, and show its messages")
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

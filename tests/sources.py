"""Helpers for the tests of source lines."""

import re
import shutil

from harness import PROGRAMS


def line_of(comment, name="inlined.c"):
    """The number of the line of a test program that has this comment."""
    lines = (PROGRAMS / name).read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def place_of(comment, name="inlined.c"):
    return f"{name}:{line_of(comment, name)}"


INNER_PLACES = [place_of(comment, "inlined.h") for comment in ("inner loop", "inner body")]
OWN_PLACES = [place_of(comment) for comment in ("own loop", "own body")]


def copy_sources(box):
    """Puts the program's source in the box, where a test may change it."""
    for name in "inlined.c", "inlined.h":
        shutil.copy(PROGRAMS / name, box / name)


def build_id(box, path):
    return re.search(r"Build ID: (\w+)", box.run("readelf", "-n", path).stdout).group(1)

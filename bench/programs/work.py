"""Ordinary work for CPython: parsing, compiling, text and numbers. The argument is seconds of CPU time."""

import ast
import decimal
import difflib
import json
import pickle
import re
import sys
import time
import zlib
from pathlib import Path


def one_round(source: str) -> None:
    tree = ast.parse(source)
    compile(tree, "module", "exec")
    words = re.findall(r"\w+", ast.unparse(tree))
    index: dict[str, list[int]] = {}
    for position, word in enumerate(words):
        index.setdefault(word, []).append(position)
    json.loads(json.dumps(index, indent=1))
    zlib.compress(pickle.dumps(sorted(index.items(), key=lambda item: (len(item[1]), item[0]))))
    list(difflib.unified_diff(words[:300], words[20:320]))
    sum(decimal.Decimal(len(word)).sqrt() for word in words[:500])


def main() -> None:
    library = Path(json.__file__).parent.parent
    sources = [path.read_text(errors="replace") for path in sorted(library.glob("*.py"))]
    while True:
        for source in sources:
            one_round(source)
            if time.process_time() > float(sys.argv[1]):
                return


main()

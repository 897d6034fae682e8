"""Reads what probes have fetched."""

import re


def parse_hits(text):
    """The fields of each hit, by the event's name without its group, from `script -F event,trace`."""
    hits = {}
    for name, fields in re.findall(r"^ *\w+:(\w+): +\(.*?\)(.*)$", text, re.M):
        hits.setdefault(name, []).append({key: value.strip('"') if value.startswith('"') else int(value, 0)
                                          for key, value in re.findall(r"(\w+)=(\S+)", fields)})
    return hits

"""Seeded edits of JSON: any one value removed, or swapped for one of the wrong type or size."""

import copy
import json
import math

import numpy as np
import safetensors.numpy

GONE = object()
WRONG = [GONE, None, True, -1, 0, 1.5, 2**40, 10**30, 1e308, math.nan, "", "x", "a\0b", "\ud800"]
WRONG += [[], [[1]], ["x"], {}, {"a": 1}]


class Record:
    """The JSON in a file: all of it, its lines, or the notes of a safetensors file."""

    def __init__(self, file):
        self.file, self.content = file, file.read_bytes()
        if file.suffix == ".safetensors":
            with safetensors.safe_open(file, "numpy") as opened:
                self.value = json.loads(opened.metadata()["demoweigh"])
        elif file.suffix == ".jsonl":
            self.value = [json.loads(line) for line in self.content.splitlines()]
        else:
            self.value = json.loads(self.content)

    def write(self, value):
        if self.file.suffix == ".safetensors":
            arrays = safetensors.numpy.load(self.content)
            self.file.write_bytes(safetensors.numpy.save(arrays, {"demoweigh": json.dumps(value)}))
        else:
            self.file.write_text(
                "\n".join(map(json.dumps, value if self.file.suffix == ".jsonl" else [value]))
            )

    def restore(self):
        self.file.write_bytes(self.content)


def places(value, place=()):
    """The path to every member. A list's first item stands for the rest."""
    for key in value if isinstance(value, dict) else range(len(value[:1])) if isinstance(value, list) else ():
        yield (*place, key)
        yield from places(value[key], (*place, key))


def edited(value, place, new):
    if not place:
        return new
    parent = value = copy.deepcopy(value)
    for key in place[:-1]:
        parent = parent[key]
    if new is GONE:
        del parent[place[-1]]
    else:
        parent[place[-1]] = new
    return value


def with_edits(files, count, wanted=lambda place: True):
    """Make one edit at a time, and yield its description while it stands."""
    records = list(map(Record, files))
    edits = [(r, place, new) for r in records for place in places(r.value) if wanted(place) for new in WRONG]
    for number in np.random.default_rng(0).permutation(len(edits))[:count]:
        record, place, new = edits[number]
        record.write(edited(record.value, place, new))
        print(description := f"{record.file.name}: {place} = {new!a}")
        yield description
        record.restore()

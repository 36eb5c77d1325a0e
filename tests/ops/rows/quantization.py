"""Straight-through gradients differ from finite differences by design; tests/programs has the oracle's."""

ROWS = []
TESTED_ELSEWHERE = ["FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars"]

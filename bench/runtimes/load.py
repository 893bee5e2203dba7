"""Usage: load.py gaps | work. See bench/runtimes.sh."""
import argparse
import ast
import inspect
import sys
from time import perf_counter_ns


def gaps(frames: int) -> list[int]:
    if frames > 1:
        return gaps(frames - 1)
    found = []
    last = perf_counter_ns()
    end = last + 2_000_000_000
    while last < end:
        now = perf_counter_ns()
        if now - last >= 1500:
            found.append(now - last)
        last = now
    return found


def work() -> None:
    source = inspect.getsource(argparse)
    while True:
        ast.unparse(ast.parse(source))


if sys.argv[1] == "work":
    work()
print(*gaps(30), sep="\n")

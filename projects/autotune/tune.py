"""Builds every variant of a kernel, times those that compile, and links the fastest one's object into a library."""

import ctypes
import sys
from pathlib import Path

import gencuda

PROJECT = Path(__file__).parent
TILES = (8, 16, 32, 128)


def microseconds(module):
    timer = ctypes.CDLL(str(module)).time_transpose
    timer.restype = ctypes.c_double
    return timer()


def main():
    result = gencuda.configure(PROJECT).make([f"timer_{tile}" for tile in TILES])
    times = {}
    for tile in TILES:
        if f"timer_{tile}" not in result.artifacts:
            print(f"tile {tile}: does not compile")
        elif (time := microseconds(*result.artifacts[f"timer_{tile}"])) < 0:
            print(f"tile {tile}: fails on this GPU")
        else:
            times[tile] = time
            print(f"tile {tile}: " + (f"{time:.1f} us" if time else "compiles; no GPU to time it on"))
    if not times:
        sys.exit(f"no variant works:\n{result.diagnostics}")

    # Where nothing was timed, the largest tile is the best guess.
    winner = min(times, key=lambda tile: (times[tile], -tile))
    # The variant's settings are unchanged, so Ninja links the object that was timed.
    final = gencuda.configure(PROJECT, options={"winner": winner}).make("transpose")
    if not final.ok:
        sys.exit(final.diagnostics)
    print(f"tile {winner} is linked into {final.artifacts['transpose'][0]}")


main()

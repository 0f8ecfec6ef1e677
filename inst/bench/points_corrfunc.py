"""Counts pairs with Corrfunc on one thread, for points-pairs.R.

Usage: points_corrfunc.py BINNING COLUMNS DEPTH POINTS BREAKS RESULT

POINTS and BREAKS are files of doubles, column after column; a fourth column holds weights. RESULT gets each bin's
unordered pairs and then their weight. The last line printed has the least processor time of three runs in ms, and the
widest instruction set that this build of Corrfunc has kernels for.
"""

import pathlib
import sys
import time

import numpy as np
from Corrfunc import _countpairs, mocks, theory

MU_BINS = 20


def routine(binning, points, breaks, depth):
    x, y, z = points[:3]
    shared = {"weights1": points[3], "weight_type": "pair_product"} if len(points) > 3 else {}
    in_box = dict(shared, X1=x, Y1=y, Z1=z, periodic=False)
    distance = np.sqrt(x * x + y * y + z * z)
    on_sky = dict(
        shared,
        RA1=np.degrees(np.arctan2(y, x)) % 360,
        DEC1=np.degrees(np.arcsin(z / distance)),
        CZ1=distance,
        is_comoving_dist=True,
    )
    return {
        "distance": lambda: theory.DD(1, 1, breaks, **in_box),
        "depth, axis": lambda: theory.DDrppi(1, 1, depth, breaks, **in_box),
        "mu, axis": lambda: theory.DDsmu(1, 1, breaks, 1.0, MU_BINS, **in_box),
        "depth, midpoint": lambda: mocks.DDrppi_mocks(1, 1, 1, depth, breaks, **on_sky),
        "mu, midpoint": lambda: mocks.DDsmu_mocks(1, 1, 1, 1.0, MU_BINS, breaks, **on_sky),
    }[binning]


def widest_kernels():
    library = pathlib.Path(_countpairs.__file__).read_bytes()
    return next((name for name in ("avx512", "avx", "sse") if f"countpairs_{name}_".encode() in library), "scalar")


def main(binning, columns, depth, points, breaks, result):
    call = routine(binning, np.fromfile(points).reshape(int(columns), -1), np.fromfile(breaks), float(depth))
    times = []
    for _ in range(3):
        start = time.process_time()
        bins = call()
        times.append(1000 * (time.process_time() - start))
    pairs = bins["npairs"] / 2
    np.concatenate([pairs, pairs * bins["weightavg"]]).tofile(result)
    print(min(times), widest_kernels())


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Times jz-fmm for the benchmark of zfield().

Usage: field_peer.py POINTS SAMPLE SOFTENING SETTING...

POINTS and SAMPLE are files of doubles, column after column. POINTS has x, y and z of unit masses. SAMPLE has a row
number, counted from 1, and the exact field there. A setting is `bits,order,angle`. Each prints one line,
`result SETTING CALL_MS COMPUTE_MS ERROR`.

jzfmm 1.0.1 needs jztree 1.1: it cannot compile with the settings class of 1.2.
"""

import os
import sys

import numpy as np
from points_peers import milliseconds

# Otherwise JAX takes most of the card, which the calling process is using too.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def time_setting(points, sample, softening, setting):
    import jax
    import jzfmm
    from jztree.data import PosMass

    bits, order, angle = setting.split(",")
    jax.config.update("jax_enable_x64", bits == "64")
    number = np.float64 if bits == "64" else np.float32
    config = jzfmm.FMMConfig(
        kernel=jzfmm.PlummerKernel(softening=softening),
        p=int(order),
        opening=jzfmm.OpeningByAngle(theta=float(angle)),
        # Its lists of interactions grow as the cube of the distance at which it expands.
        alloc_fac_ilist=64 * max(1, (0.8 / float(angle)) ** 3),
    )

    def solve(places, masses):
        return jzfmm.fmm.fast_multipole_method.jit(PosMass(pos=places, mass=masses), cfg_fmm=config)

    on_host = [np.ascontiguousarray(points, dtype=number), np.ones(len(points), number)]
    on_device = jax.device_put(on_host)
    # Its force is the acceleration of gravity, which is minus our field.
    field = -np.asarray(solve(*on_device).force())[sample[:, 0].astype(int) - 1]
    error = np.linalg.norm(field - sample[:, 1:]) / np.linalg.norm(sample[:, 1:])
    compute = milliseconds(lambda: jax.block_until_ready(solve(*on_device)), 3)
    return milliseconds(lambda: jax.device_get(solve(*jax.device_put(on_host))), 1), compute, error


def main(points_path, sample_path, softening, *settings):
    points = np.fromfile(points_path).reshape(3, -1).T
    sample = np.fromfile(sample_path).reshape(4, -1).T
    for setting in settings:
        print("result", setting, *time_setting(points, sample, float(softening), setting), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

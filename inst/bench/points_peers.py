"""Times SciPy, jztree or PyTorch for the spatial benchmarks.

Usage: points_peers.py scipy|jztree|torch THREADS JOB...

A job is `key=value;...` with the keys x and query (files of doubles, column after column), dims, and either k or link
(friends-of-friends in the periodic unit box); for jztree also bits and room. Each job prints one line,
`result CALL_MS COMPUTE_MS`, with NA for what could not be measured.
"""

import dataclasses
import os
import statistics
import sys
import time

import numpy as np


def read_points(job, key):
    if key not in job:
        return None
    return np.ascontiguousarray(np.fromfile(job[key]).reshape(int(job["dims"]), -1).T)


def milliseconds(call, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def time_scipy(job, threads):
    from scipy.spatial import cKDTree

    x = read_points(job, "x")
    return milliseconds(lambda: cKDTree(x).query(x, int(job["k"]), workers=threads), 1), "NA"


def time_jztree(job, _threads):
    # Otherwise JAX takes most of the card, which the calling process is using too.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jztree

    is_double = job.get("bits") == "64"
    jax.config.update("jax_enable_x64", is_double)
    on_host = [read_points(job, key) for key in ("x", "query")]
    on_host = [None if points is None else points.astype(np.float64 if is_double else np.float32) for points in on_host]
    config = jztree.config.KNNConfig() if "k" in job else jztree.config.FofConfig()
    room = float(job.get("room", 1))
    config.alloc_fac_ilist *= room
    config.tree = dataclasses.replace(config.tree, alloc_fac_nodes=config.tree.alloc_fac_nodes * min(room, 1.5))

    def search(x, query):
        if "k" in job:
            return jztree.knn.knn.jit(x, k=int(job["k"]), part_query=query, cfg=config)
        return jztree.fof.fof_labels.jit(x, rlink=float(job["link"]), boxsize=1.0, cfg=config, output_order="input")[1]

    on_device = jax.device_put(on_host)
    jax.block_until_ready(search(*on_device))
    compute = milliseconds(lambda: jax.block_until_ready(search(*on_device)), 3)
    return milliseconds(lambda: jax.device_get(search(*jax.device_put(on_host))), 1), compute


def time_torch(job: dict[str, str], _threads: int) -> tuple[float, float]:
    """Brute force as it is usually written: a product in TF32, and the top k of each row. It is not exact."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = True
    on_host = torch.from_numpy(read_points(job, "x").astype(np.float32))

    def search(x: torch.Tensor) -> torch.Tensor:
        norms = (x * x).sum(1)
        blocks = [torch.addmm(norms, rows, x.T, alpha=-2).topk(int(job["k"]), largest=False)[1] for rows in x.split(8192)]
        torch.cuda.synchronize()
        return torch.cat(blocks)

    on_device = on_host.cuda()
    search(on_device)
    compute = milliseconds(lambda: search(on_device), 2)
    return milliseconds(lambda: search(on_host.cuda()).cpu(), 1), compute


def main(tool, threads, *jobs):
    for text in jobs:
        job = dict(item.split("=", 1) for item in text.split(";"))
        try:
            result = {"scipy": time_scipy, "jztree": time_jztree, "torch": time_torch}[tool](job, int(threads))
        except Exception as error:  # A peer's failure on one job is a finding, and the other jobs still run.
            print(f"{tool} failed: {str(error)[-400:]}", file=sys.stderr)
            result = "NA", "NA"
        print("result", *result, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

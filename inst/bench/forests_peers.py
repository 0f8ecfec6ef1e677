"""Times and scores scikit-learn's forests for forests-helpers.R.

Usage: forests_peers.py TRAIN TEST accuracy|rmse COLUMNS TREES MTRY MIN_NODE_SIZE MIN_LEAF_SIZE SEEDS THREADS

The files hold doubles, column after column, with the response last. Prints the means over the seeds of the
milliseconds for a fit, the held-out score and the leaves in a tree.
"""

import sys
import time

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor


def read_table(path, columns):
    table = np.fromfile(path).reshape(columns, -1)
    return np.ascontiguousarray(table[:-1].T, dtype=np.float32), table[-1]


def main(train, test, measure, *numbers):
    columns, trees, mtry, node_size, leaf_size, seeds, threads = map(int, numbers)
    x, y = read_table(train, columns)
    new_x, truth = read_table(test, columns)
    forest = RandomForestClassifier if measure == "accuracy" else RandomForestRegressor
    runs = []
    for seed in range(seeds):
        model = forest(
            trees,
            max_features=mtry,
            min_samples_split=node_size + 1,
            min_samples_leaf=leaf_size,
            n_jobs=threads,
            random_state=seed,
        )
        start = time.perf_counter()
        model.fit(x, y)
        milliseconds = 1000 * (time.perf_counter() - start)
        predicted = model.predict(new_x)
        score = 100 * np.mean(predicted == truth) if measure == "accuracy" else np.sqrt(np.mean((predicted - truth) ** 2))
        runs.append((milliseconds, score, np.mean([tree.get_n_leaves() for tree in model.estimators_])))
    print(*np.mean(runs, axis=0))


if __name__ == "__main__":
    main(*sys.argv[1:])

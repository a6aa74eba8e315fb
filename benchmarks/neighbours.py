"""`neighbourhood_metrics` against scikit-learn, SciPy and FAISS, side by side.

    python -m benchmarks.neighbours            # saves and fills docs/metrics.md
    python -m benchmarks.neighbours --quick    # a fifth of the steps; saves nothing

Each peer gets every core that it can use, and its neighbour lists are summed by one sparse product.
The trees are also given the states on their principal axes, which they search faster.
"""

import argparse
import time

import faiss
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from benchmarks import tables, trajectories
from demoweigh import neighbourhood_metrics

TRIAL_SHARE = 5


def from_lists(columns, ends, actions):
    graph = sparse.csr_array((np.ones(len(columns)), columns, ends), shape=(len(actions), len(actions)))
    return from_sums(graph @ actions, np.diff(ends).astype(float), actions)


def from_sums(sums, sizes, actions):
    return ((actions - sums / sizes[:, None]) ** 2).mean(), sizes.mean() / len(sizes)


def principal(states):
    return states @ np.linalg.svd(np.cov(states[::16].T))[0]


def scipy_tree(states):
    return KDTree(principal(states), leafsize=32, balanced_tree=False)


def scipy_pairs(states, actions, epsilon):
    first, second = scipy_tree(states).query_pairs(epsilon, output_type="ndarray").T
    count = len(states)
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    sizes = 1.0 + np.bincount(first, minlength=count) + np.bincount(second, minlength=count)
    return from_sums(actions + graph @ actions + graph.T @ actions, sizes, actions)


def scipy_balls(states, actions, epsilon):
    tree = scipy_tree(states)
    return from_clusters(tree.query_ball_point(tree.data, epsilon, workers=-1, return_sorted=False), actions)


def from_clusters(clusters, actions):
    return from_lists(np.concatenate(clusters), np.cumsum([0, *map(len, clusters)]), actions)


def scikit_learn(algorithm):
    def run(states, actions, epsilon):
        points = states if algorithm == "brute" else principal(states)
        model = NearestNeighbors(radius=epsilon, algorithm=algorithm, n_jobs=-1).fit(points)
        return from_clusters(model.radius_neighbors(points, return_distance=False), actions)

    return run


def faiss_flat(states, actions, epsilon):
    points, index = states.astype(np.float32), faiss.IndexFlatL2(states.shape[1])
    index.add(points)
    ends, _, columns = index.range_search(points, epsilon**2)
    return from_lists(columns, ends.astype(np.int64), actions)


def ours(states, actions, epsilon):
    result = neighbourhood_metrics(states, actions, epsilon)
    return result.action_variance, result.state_similarity


PEERS = {
    "SciPy": {"pairs": scipy_pairs, "balls": scipy_balls},
    "scikit-learn": {name: scikit_learn(name) for name in ("kd_tree", "ball_tree", "brute")},
    "FAISS": {"flat": faiss_flat},
}


def timed(method, *case, budget=0.5):
    """The best time of as many runs as begin within `budget` seconds, and the answer."""
    time.sleep(0.15)  # for the last library's threads to stop spinning
    times = []
    while sum(times) <= budget:
        start = time.perf_counter()
        answer = method(*case)
        times.append(time.perf_counter() - start)
    return min(times), answer


def race(name, states, actions, epsilon):
    seconds, answer = timed(ours, states, actions, epsilon)
    row = {"data": name, "shape": states.shape, "epsilon": epsilon, "cluster": answer[1] * len(states)}
    row |= {"seconds": seconds, "peers": {}}
    for library, methods in PEERS.items():
        # Brute force grows faster than a tree, so what wins on a part of the steps may lose on them all.
        part = states[::TRIAL_SHARE], actions[::TRIAL_SHARE], epsilon
        trees = [method for method in methods if method != "brute"]
        if library == "scikit-learn":
            trees = [min(trees, key=lambda method: timed(methods[method], *part, budget=0)[0]), "brute"]
        results = {method: timed(methods[method], states, actions, epsilon) for method in trees}
        for _, theirs in results.values():
            np.testing.assert_allclose(theirs, answer, rtol=1e-3 if library == "FAISS" else 1e-9)
        row["peers"][library] = {method: seconds for method, (seconds, _) in results.items()}
    return row


def cases():
    for steps, dims in ((50_000, 14), (100_000, 23)):
        arm = trajectories.reaching(steps, dims)
        yield (
            "Generated arm",
            trajectories.standardised(arm.states),
            trajectories.standardised(arm.actions),
            0.2,
        )
    yield "G1 humanoid, two takes", *trajectories.humanoid(), 0.2
    yield "MuJoCo locomotion", *trajectories.locomotion(), 0.2
    yield "MuJoCo locomotion", *trajectories.locomotion(), 1.0


def table(rows):
    header = [
        "Data",
        "Steps × dimensions",
        "ε",
        "Mean cluster",
        "demoweigh, s",
        *PEERS,
        "Against the fastest",
    ]
    lines = []
    for row in rows:
        best = [min(times.values()) for times in row["peers"].values()]
        setting = [row["data"], "{:,} × {}".format(*row["shape"]), row["epsilon"], f"{row['cluster']:.0f}"]
        times = [f"{row['seconds']:.3f}", *(f"{seconds:.2f}" for seconds in best)]
        lines.append([*setting, *times, f"{min(best) / row['seconds']:.1f}×"])
    return f"{tables.markdown(header, lines)}\n\nOn {tables.hardware()}."


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    neighbourhood_metrics([0], [0], 1)  # load the compiled kernels
    rows = []
    for name, states, actions, epsilon in cases():
        steps = len(states) // 5 if quick else None
        rows.append(race(name, states[:steps].copy(), actions[:steps].copy(), epsilon))
    print(table(rows))
    if not quick:
        tables.save("neighbours", rows)
        tables.publish("metrics.md", "neighbours", table(rows))


if __name__ == "__main__":
    main()

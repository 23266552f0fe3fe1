"""The search paper's tables 1 and 2: the shortlist for 90% recall of 10 neighbours."""

from common import header, load, np, parser, row
from scipy.spatial.distance import cdist

from skdtwnys import DTWNeighbors, NystromDTWEmbedding
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import pairwise_dtw
from skdtwnys.metrics import retrieval_curve

SEEDS = (0, 1, 2)
# Landmarks: the paper's shortlist, 9 / precision, for MDS and for LE.
CBF = {500: (459, 920), 1000: (460, 359), 2500: (440, 184), 5000: (441, 166)}
AUSLAN = {150: (130, 559), 300: (89, 190), 1500: (76, 120), 3000: (68, 116)}


def cbf(seed):
    X, _ = make_cbf((4000, 3000, 3000), random_state=seed)
    return X, make_cbf((100, 0, 0), random_state=100 + seed)[0]


def auslan(folder, seed):
    """The paper names four of its 43 words; the other 39 are drawn at random."""
    series, data = load(folder, "Auslan")
    words, rng = data["labels"], np.random.default_rng(seed)
    named, asked = ["change(mind)", "deaf", "her", "innocent"], ["lose", "love"]
    stored = [*named, *rng.choice(np.setdiff1d(words, named + asked), 39, replace=False)]
    X, Q = (rng.permutation(series[np.isin(words, chosen)]) for chosen in (stored, asked))
    return X[:3000], Q[:100]


def embedding_shortlist(X, Q, distances, **parameters):
    embedding = NystromDTWEmbedding(**parameters).fit(X)
    ranked = np.argsort(cdist(embedding.transform(Q), embedding.transform(X)), axis=1)
    in_rank_order = np.take_along_axis(distances, ranked, axis=1)
    recall, _ = retrieval_curve(np.sort(distances, axis=1)[:, :10], in_rank_order)
    return recall.searchsorted(0.9 - 1e-9) + 1


def search_shortlist(X, Q, **parameters):
    search = DTWNeighbors(10, n_candidates=10, **parameters).fit(X)
    low, high = 10, len(X)
    while low < high:
        middle = (low + high) // 2
        enough = search.set_params(n_candidates=middle).score(Q) >= 0.9 - 1e-9
        low, high = (low, middle) if enough else (middle + 1, high)
    return low


def table(name, make, published, n_components):
    problems = [(X, Q, pairwise_dtw(Q, X)) for X, Q in map(make, SEEDS)]
    for n_landmarks, theirs in published.items():
        cells = []
        for method, paper in zip(("mds", "le"), theirs, strict=True):
            options = {"n_components": n_components, "n_landmarks": n_landmarks, "method": method}
            ours = [embedding_shortlist(*problems[s], random_state=s, **options) for s in SEEDS]
            cells.append(f"{np.mean(ours):.0f} ({paper})")
        picked = ""
        if n_landmarks == min(published):
            options = {"n_landmarks": n_landmarks}
            sizes = [search_shortlist(*problems[s][:2], random_state=s, **options) for s in SEEDS]
            picked = f"{np.mean(sizes):.0f}"
        row(name, n_landmarks, *cells, picked)


def main():
    folder = parser(__doc__).parse_args().data
    header("data", "landmarks", "MDS: ours (the paper's)", "LE: ours (the paper's)", "DTWNeighbors")
    table("CBF", cbf, CBF, 50)
    if folder:
        table("Auslan", lambda seed: auslan(folder, seed), AUSLAN, 30)


if __name__ == "__main__":
    main()

"""
Search a collection
===================

Find the nearest of 10,000 series under DTW, see why they matched, and check the recall.
"""

# %%
# Fit and query
# -------------
# ``fit`` builds the index. ``recall`` is the share of the true neighbours to find, on average.
import matplotlib.pyplot as plt
import numpy as np

from skdtwnys import DTWNeighbors
from skdtwnys.datasets import make_cbf
from skdtwnys.plotting import NeighborsDisplay

X, y = make_cbf(10_000, length=128, random_state=0)
queries, _ = make_cbf(100, length=128, random_state=1)

search = DTWNeighbors(n_neighbors=10, recall=0.99, random_state=0).fit(X)
distances, indices = search.kneighbors(queries)
print("Neighbours of the first query:", indices[0])
print("Their DTW distances:", distances[0].round(2))

# %%
# See why they matched
# --------------------
# Grey lines join the steps that DTW paired.
shapes = np.array(["cylinder", "bell", "funnel"])
NeighborsDisplay.from_estimator(search, queries[0], n_neighbors=4, names=shapes[y])
plt.show()

# %%
# Check the recall
# ----------------
# ``recall_`` was measured during ``fit``. ``score`` measures it on your own queries, against an
# exact search. With ``recall=1.0`` the search is that exact search.
print(f"Recall measured in fit:  {search.recall_:.3f}")
print(f"Recall on these queries: {search.score(queries):.3f}")

# %%
# Several channels, any lengths
# -----------------------------
# Pass a list of arrays of shape (length, channels). These are pen strokes along spirals, each
# drawn at its own pace.
rng = np.random.default_rng(0)


def stroke(turns):
    progress = np.linspace(0, 1, rng.integers(40, 120)) ** rng.uniform(0.6, 1.6)
    angle = 2 * np.pi * turns * progress
    position = progress[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return position + rng.normal(scale=0.02, size=position.shape)


turns = rng.uniform(1, 4, size=500)
strokes = DTWNeighbors(n_neighbors=3).fit([stroke(each) for each in turns])
NeighborsDisplay.from_estimator(
    strokes,
    stroke(2.5),
    names=[f"{each:.2f} turns" for each in turns],
    channel_names=["x", "y"],
)
plt.show()

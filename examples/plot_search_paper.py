"""
The search paper's experiment
=============================

Sawamura, Hayashi and Suematsu, in "Fast similarity search of time series data using the Nyström
method", ask how far down an embedding's ranking one must go to find the 10 true DTW neighbours.

This is their Cylinder-Bell-Funnel experiment at two fifths of its size: 4,000 series of 32 steps,
100 cylinders as queries, 50 components, and 5%, 10% or 25% of the series as landmarks. Set
``SIZE = 10_000`` and add 0.5 to ``SHARES`` for the whole of it.
"""

# %%
# Recall and precision
# --------------------
# On the left is the paper's figure 1. On the right are the same rankings, by shortlist length.
import matplotlib.pyplot as plt
import numpy as np

from skdtwnys import NystromDTWEmbedding
from skdtwnys.datasets import make_cbf
from skdtwnys.plotting import RetrievalCurveDisplay

SIZE = 4000
SHARES = [0.05, 0.1, 0.25]

X, _ = make_cbf([SIZE * tenths // 10 for tenths in (4, 3, 3)], random_state=0)
queries, _ = make_cbf([100, 0, 0], random_state=1)

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
curves = []
for method, dashes in [("mds", "-"), ("le", "--")]:
    for place, share in enumerate(SHARES):
        n_landmarks = round(share * SIZE)
        embedding = NystromDTWEmbedding(50, method=method, n_landmarks=n_landmarks, random_state=0)
        name = f"{method.upper()}, {n_landmarks} landmarks"
        style = {"color": f"C{place}", "linestyle": dashes}
        curve = RetrievalCurveDisplay.from_estimator(
            embedding.fit(X), X, queries, n_neighbors=10, name=name, ax=left, **style
        )
        curves.append(curve.plot(right, kind="shortlist", **style))
plt.show()

# %%
# The shortlist for 90% recall
# ----------------------------
# This is the paper's table 1. There, MDS hardly gains from more landmarks, while Laplacian
# eigenmaps (LE) gain much, and overtake it.
for curve in curves:
    last = np.argmax(curve.recall >= 0.9)
    print(f"{curve.name:20} {last + 1:4} candidates, precision {curve.precision[last]:.1%}")

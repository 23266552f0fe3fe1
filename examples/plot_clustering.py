"""
Cluster series
==============

There are two ways to hand DTW to scikit-learn's clusterers: as coordinates, or as a sparse graph
of neighbours. Neither needs the distances between all pairs.
"""

# %%
# Two pipelines
# -------------
# :class:`~skdtwnys.NystromDTWEmbedding` gives vectors, which suit any estimator.
# :class:`~skdtwnys.DTWNeighborsTransformer` gives true distances to each series' neighbours, for
# estimators that take a precomputed graph.
import matplotlib.pyplot as plt
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from skdtwnys import DTWNeighborsTransformer, NystromDTWEmbedding
from skdtwnys.datasets import make_cbf
from skdtwnys.plotting import EmbeddingDisplay

X, y = make_cbf(1500, length=64, random_state=0)

by_coordinates = make_pipeline(
    NystromDTWEmbedding(n_components=10, random_state=0),
    KMeans(3, n_init=10, random_state=0),
)
by_graph = make_pipeline(
    DTWNeighborsTransformer(n_neighbors=30),
    SpectralClustering(3, affinity="precomputed_nearest_neighbors", n_neighbors=30, random_state=0),
)
clusterings = {
    "k-means on raw values": KMeans(3, n_init=10, random_state=0).fit_predict(X),
    "k-means on the embedding": by_coordinates.fit_predict(X),
    "Spectral on the DTW graph": by_graph.fit_predict(X),
}

# %%
# Compare them
# ------------
# Every panel shows the same two axes of the embedding, whose three groups are the three true
# shapes. The adjusted Rand index (ARI) is 1 where the clusters equal the shapes, and 0 by chance.
coordinates = by_coordinates[0].transform(X)

_, axes = plt.subplots(1, 3, figsize=(12, 3.6), sharey=True, layout="constrained")
for ax, (name, clusters) in zip(axes, clusterings.items(), strict=True):
    EmbeddingDisplay(coordinates, labels=clusters).plot(ax)
    ax.set_title(f"{name}\nARI {adjusted_rand_score(y, clusters):.2f}")
plt.show()

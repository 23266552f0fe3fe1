"""
Cluster series
==============

Group series by shape, choose the number of groups, and see what is typical of each.
"""

# %%
# How many clusters?
# ------------------
# Each of these series has a plateau, a rising ramp or a falling ramp, at a random time and of a
# random width. The silhouette is higher when the clusters stand further apart.
import matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from skdtwnys import DTWKMeans
from skdtwnys.datasets import make_cbf
from skdtwnys.metrics import silhouette_score
from skdtwnys.plotting import ClusterDisplay

X, shapes = make_cbf(600, length=64, random_state=0)

models = {k: DTWKMeans(k, random_state=0).fit(X) for k in range(2, 7)}
scores = {k: silhouette_score(X, model.labels_) for k, model in models.items()}

_, ax = plt.subplots(figsize=(5, 3), layout="constrained")
ax.plot(list(scores), list(scores.values()), marker="o")
ax.set(xlabel="Clusters", ylabel="Silhouette", xticks=list(scores))
plt.show()

# %%
# The centres
# -----------
# Each centre is an average of its cluster's series, taken after lining them up.
model = models[3]
ClusterDisplay.from_estimator(model, X)
plt.show()

# %%
# Without warping
# ---------------
# Ordinary k-means compares step with step, so it groups series partly by when their shape comes,
# and its centres are blurred. The adjusted Rand index (ARI) is 1 if the clusters are the three true
# shapes, and 0 by chance.
plain = KMeans(3, n_init=10, random_state=0).fit(X)

_, axes = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
for ax, each in zip(axes, (plain, model), strict=True):
    ax.plot(each.cluster_centers_.reshape(3, -1).T)
    ari = adjusted_rand_score(shapes, each.labels_)
    ax.set(title=f"Centres of {type(each).__name__}, ARI {ari:.2f}", xlabel="Step")
plt.show()

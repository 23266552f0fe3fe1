"""
Tune a Pipeline with GridSearchCV
=================================

Choose the scaling, the warping window and the number of neighbours of a classifier by
cross-validation.

The data is Trace, a set of simulated instrument faults in a power plant by Davide Roverso, from
the UEA & UCR Time Series Classification Repository (Bagnall, Lines, Vickers and Keogh). tslearn
ships a copy.
"""

# %%
# Load the data
# -------------
# Trace comes normalised. To give the scaler something to do, each series gets a gain and an offset
# of its own, as from instruments that were never calibrated.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from tslearn.datasets import CachedDatasets

from skdtwnys import DTWNeighborsClassifier
from skdtwnys.plotting import NeighborsDisplay
from skdtwnys.preprocessing import SeriesScaler

X_train, y_train, X_test, y_test = CachedDatasets().load_dataset("Trace")
rng = np.random.default_rng(0)
X_train, X_test = (
    X * rng.uniform(0.5, 2, (len(X), 1, 1)) + rng.normal(size=(len(X), 1, 1))
    for X in (X_train, X_test)
)

# %%
# Search the grid
# ---------------
# The search's parameters are flat, so a grid can name any of them. ``window=0`` allows no warping,
# which is the Euclidean distance. A float is a share of the length.
pipeline = Pipeline([("scale", SeriesScaler()), ("knn", DTWNeighborsClassifier())])
grid = {
    "scale__per": ["series", "channel"],
    "knn__window": [0, 0.01, 0.03, 0.05, 0.1, 0.2],
    "knn__n_neighbors": [1, 5],
}
tuned = GridSearchCV(pipeline, grid, cv=5).fit(X_train, y_train)
print("Best parameters:", tuned.best_params_)
print(f"Test accuracy: {tuned.score(X_test, y_test):.2f}")

# %%
# What each choice is worth
# -------------------------
# Scaling per series removes the gains and offsets. A fault starts at a different time in each
# series, so some warping is needed too.
results = pd.DataFrame(tuned.cv_results_["params"])
results["accuracy"] = tuned.cv_results_["mean_test_score"]

_, ax = plt.subplots(layout="constrained")
for (per, k), rows in results.groupby(["scale__per", "knn__n_neighbors"]):
    ax.plot(rows["knn__window"], rows["accuracy"], "o-", label=f"scaled per {per}, k = {k}")
ax.set(xlabel="Window, as a share of the length", ylabel="Cross-validated accuracy")
ax.legend()
plt.show()

# %%
# Explain one prediction
# ----------------------
# The alignments keep to the chosen window.
print("Predicted class:", tuned.predict(X_test[:1])[0], "- true class:", y_test[0])
NeighborsDisplay.from_estimator(
    tuned.best_estimator_, X_test[0], n_neighbors=3, names=[f"class {label}" for label in y_train]
)
plt.show()

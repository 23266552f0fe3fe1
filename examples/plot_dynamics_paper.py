"""
The dynamics paper's experiment
===============================

Three on/off sensors watch a noise-free linear system for 1,000 steps. Can its eigenvalues be
recovered from the zeros and ones alone? These are sets 1 to 6 of Nguyen and Washio: an undamped
oscillation, and one mode that dies out within some 30 steps.
"""

import matplotlib.pyplot as plt
import numpy as np

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics
from skdtwnys.metrics import eigenvalue_error

pairs = [0.198 + 0.980j, 0.405 + 0.915j, 0.598 + 0.802j]
pairs += [0.790 + 0.612j, 0.921 + 0.391j, 0.982 + 0.191j]
markers = {"alternating": "^", "auto": "x"}


def experiment(pair, n_steps, solver):
    """Return the estimate of `pair`, and its error."""
    eigenvalues = [pair, pair.conjugate(), 0.823]
    Q, A = make_binary_dynamics(n_steps, eigenvalues=eigenvalues, random_state=0)
    found = BinaryLinearDynamics(solver=solver).fit(Q).eigenvalues_
    return found[np.abs(found - pair).argmin()], eigenvalue_error(A, found).complex


# %%
# The paper's alternating solver finds the frequencies, but damps the oscillations. The default
# solver lands on the true values.

_, ax = plt.subplots(figsize=(5, 5), layout="constrained")
ax.add_patch(plt.Circle((0, 0), 1, fill=False, color="lightgray"))
ax.plot(np.real(pairs), np.imag(pairs), "s", color="black", fillstyle="none", ms=10, label="true")
for solver, marker in markers.items():
    found = np.array([experiment(pair, 1000, solver)[0] for pair in pairs])
    ax.plot(found.real, found.imag, marker, label=solver)
ax.set(xlim=(0, 1.1), ylim=(0, 1.1), aspect=1, xlabel="real part", ylabel="imaginary part")
ax.legend(loc="lower left")

# %%
# Error against the number of steps, for set 2.

lengths = [200, 500, 1000, 2000]
_, ax = plt.subplots(figsize=(5, 3.5), layout="constrained")
for solver, marker in markers.items():
    errors = [experiment(pairs[1], n_steps, solver)[1] for n_steps in lengths]
    ax.loglog(lengths, errors, marker=marker, label=solver)
ax.set(xlabel="steps", ylabel="error of the complex eigenvalues")
ax.legend()
plt.show()

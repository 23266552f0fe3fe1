"""Whittle's Fisher information, from the Gram matrices that `spectral` describes."""

import numpy as np
from scipy import sparse

from skdtwnys._jit import jit

_FAST = {"contract", "reassoc"}
_EXACT_UP_TO = 1500  # parameters
_NEGLIGIBLE_COUPLING = 0.003
_MAX_COUPLINGS = 20_000_000


@jit(inner=True, fastmath=_FAST, _nrt=False)
def coupling(gram: np.ndarray, a: int, c: int, other_a: int, other_c: int) -> float:
    """The information between two parameters.

    `gram` is viewed as real numbers, which turns Re Σ x conj(y) into a dot product.
    """
    i, j, p, q = np.uintp(a), np.uintp(c), np.uintp(other_a), np.uintp(other_c)
    total = np.float32(0)
    for k in range(gram.shape[2]):
        total += gram[i, p, k] * gram[j, q, k] + gram[i, q, k] * gram[j, p, k]
    return 2 * total / gram.shape[2]


def information(
    gram: np.ndarray, a: np.ndarray, c: np.ndarray, exact: bool = False
) -> sparse.csr_array:
    """Return the information of one step on the parameters that take columns `a` and `c`.

    Among thousands of parameters, most pairs hardly interact; those entries are left out,
    unless `exact` is set.
    """
    gram = gram.view(np.float32)
    closeness = _closeness(gram)
    cutoff = 0.0 if exact or len(a) <= _EXACT_UP_TO else _NEGLIGIBLE_COUPLING
    partners = np.empty(min(_MAX_COUPLINGS, len(a) * (len(a) + 1) // 2), np.int32)
    offsets = np.zeros(len(a) + 1, np.int32)
    while not _find_couplings(closeness, a, c, cutoff, offsets, partners):
        cutoff *= 2
    partners = partners[: offsets[-1]]
    values = _couplings(gram, a, c, offsets, partners)
    lower = sparse.csr_array((values, partners, offsets), shape=(len(a), len(a)))
    return lower + lower.T


def _closeness(gram: np.ndarray) -> np.ndarray:
    """The cosine between each two columns, as a root mean square over frequencies."""
    squares = np.einsum("ijk,ijk->ij", gram, gram)
    scale = (np.diag(squares) + 1e-30) ** -0.25
    return np.sqrt(squares) * np.outer(scale, scale)


@jit
def _find_couplings(
    closeness: np.ndarray,
    a: np.ndarray,
    c: np.ndarray,
    cutoff: float,
    offsets: np.ndarray,
    partners: np.ndarray,
) -> bool:
    """List the lower triangle's pairs that may reach the cutoff; False if they do not fit."""
    count = 0
    for p in range(len(a)):
        if count + p + 1 > len(partners):
            return False
        to_a, to_c = closeness[a[p]], closeness[c[p]]
        for q in range(p + 1):
            partners[count] = q
            count += q == p or to_a[a[q]] * to_c[c[q]] + to_a[c[q]] * to_c[a[q]] >= cutoff
        offsets[p + 1] = count
    return True


@jit
def _couplings(
    gram: np.ndarray, a: np.ndarray, c: np.ndarray, offsets: np.ndarray, partners: np.ndarray
) -> np.ndarray:
    """Evaluate the listed entries, with the diagonal halved."""
    values = np.empty(len(partners))
    for p in range(len(a)):
        for entry in range(offsets[p], offsets[p + 1]):
            q = partners[entry]
            values[entry] = coupling(gram, a[p], c[p], a[q], c[q])
        values[offsets[p + 1] - 1] /= 2
    return values

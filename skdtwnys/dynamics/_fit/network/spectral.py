"""The score of Whittle's likelihood for a linear state in noise.

At frequency ζ let B = I - ζA and H = B⁻¹. The sensors' spectrum is F = S + R, where S = H W H*
and R is diagonal. Everything is computed from K = (B F B*)⁻¹ = (W + B R B*)⁻¹, since B is sparse.

Each parameter moves B F B* by a c* + c a*, where a and c are two of the columns of

    [ I | conj(ζ) W H* | B | loadings ].

A_ij takes columns i and n + j; W_ii takes i twice; R_ii takes 2n + i twice; and loading (i, f)
takes i and 3n + f. The information needs only the Gram matrix of these columns under K.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from skdtwnys._jit import jit
from skdtwnys.dynamics._states import States

_DENSE_UP_TO = 64  # sensors; SciPy takes longer to set up a sparse product than BLAS to finish one


class Scores(NamedTuple):
    """Gradients of the log-likelihood of one step, and what their covariance is made from."""

    A: np.ndarray  # (sensors, sensors)
    W: np.ndarray  # (sensors, sensors); moving W by a c' + c a' gains a' W c
    R: np.ndarray  # (sensors,)
    gram: np.ndarray  # (columns, columns, frequencies)

    @property
    def squared_lengths(self) -> np.ndarray:
        """Of the columns, as (frequencies, columns)."""
        return np.einsum("iim->mi", self.gram).real.astype(float)


def frequencies(n_lags: int) -> np.ndarray:
    """The upper half of a grid on the unit circle; the lower half holds the conjugates."""
    return np.exp(-1j * np.pi * (np.arange(n_lags + 1) + 0.5) / (n_lags + 1))


def for_products(matrix: np.ndarray) -> np.ndarray | sparse.csr_array:
    """Return a matrix with few non-zeros in the form that multiplies fastest."""
    return matrix if len(matrix) <= _DENSE_UP_TO else sparse.csr_array(matrix)


def powers_times(A: np.ndarray, start: np.ndarray, count: int) -> np.ndarray:
    """Stack Aᵏ @ start for k = 0 .. count - 1."""
    stack = np.empty((count, *start.shape), start.dtype)
    stack[0], factor = start, for_products(A)
    for k in range(1, count):
        stack[k] = factor @ stack[k - 1]
    return stack


def fourier_sum(terms: np.ndarray, zetas: np.ndarray) -> np.ndarray:
    """Return Σ_k terms[k] ζᵏ for each ζ."""
    phases = zetas[:, None] ** np.arange(len(terms))
    sums = np.empty((len(zetas), *terms.shape[1:]), np.result_type(terms, np.complex64))
    sums.real = np.tensordot(phases.real.astype(terms.dtype), terms, 1)
    sums.imag = np.tensordot(phases.imag.astype(terms.dtype), terms, 1)
    return sums


def fejer_weights(count: int) -> np.ndarray:
    """Weights of lags 0, 1, ... whose Fourier sum plus its conjugate is never negative."""
    return np.r_[0.5, 1 - np.arange(1, count) / count]


def whittle_scores(model: States, residuals: np.ndarray, noise: np.ndarray) -> Scores:
    """Differentiate the likelihood, given the covariances that the model leaves unexplained.

    `residuals` is (lags + 1, sensors, sensors), and its dtype sets the precision.
    `noise` is (frequencies, sensors), the diagonal of R.
    """
    n, real = len(model.A), residuals.dtype
    zetas = frequencies(len(residuals) - 1)
    A, W, loadings = model.A.astype(real), model.W.astype(real), model.loadings.astype(real)
    covariance = model.initial_covariance.astype(real)
    transfers, half_spectra = _transfers_and_half_spectra(A, covariance, zetas)
    half_misfits = fourier_sum(residuals, zetas)

    size = 3 * n + loadings.shape[1]
    by_A, by_W, by_R = np.zeros((n, n)), np.zeros((n, n)), np.zeros(n)
    gram = np.empty((size, len(zetas), size), np.complex64)
    for m, zeta in enumerate(zetas.tolist()):
        r = noise[m].astype(real)
        B = for_products(np.eye(n, dtype=real) - zeta * A)
        B_star = B.conj().T
        K = _hermitian_inverse(W + B * r @ B_star)
        BK = B_star @ K
        KB = _star(BK)
        misfit = half_misfits[m] + _star(half_misfits[m]) - residuals[0]
        weighted = KB @ misfit
        E = K @ (B @ _star(weighted))  # K B (misfit) B* K
        EB = _star(B_star @ E)
        by_A += (zeta.conjugate() * (weighted - EB * r)).real
        by_W += E.real
        by_R += (B.conj() * EB).sum(axis=0).real
        parts = (K, KB, BK, B_star @ KB, transfers[m], half_spectra[m], covariance, r)
        _fill_gram(gram, m, zeta, *parts)
        if loadings.size:
            _fill_loadings(gram[:, m], loadings)
    return Scores(by_A / len(zetas), by_W / len(zetas), by_R / len(zetas), _frequencies_last(gram))


def _frequencies_last(gram: np.ndarray) -> np.ndarray:
    """Swap the last two axes in place, so that sums over frequencies read adjacent numbers."""
    swapped = gram.reshape(len(gram), len(gram), -1)
    for before, after in zip(gram, swapped, strict=True):
        after[:] = before.T.copy()
    return swapped


def _transfers_and_half_spectra(
    A: np.ndarray, covariance: np.ndarray, zetas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return H at each frequency, and an X with S = X + X* - Σ.

    X is H Σ, plus the variance in peaks so narrow that they could fall between the frequencies.
    Without it, the information would miss the slowest modes, and steps would overshoot.
    """
    count = len(zetas)
    power = np.linalg.matrix_power(A, count)
    # On this grid ζ^(2 count) = -1, so the series H = Σ ζᵏ Aᵏ folds into one period.
    folded = linalg.inv(np.eye(len(power), dtype=power.dtype) + power @ power, check_finite=False)
    transfers = fourier_sum(powers_times(A, folded, 2 * count), zetas)
    terms = powers_times(A, folded @ covariance, 2 * count)
    lasting = powers_times(A, 1.5 * power @ covariance @ power.T, count)
    lasting *= fejer_weights(count)[:, None, None]
    terms[:count] += lasting
    return transfers, fourier_sum(terms, zetas)


def _star(matrix: np.ndarray) -> np.ndarray:
    return np.conjugate(matrix.T, order="C")


def _hermitian_inverse(matrix: np.ndarray) -> np.ndarray:
    potri = linalg.get_lapack_funcs("potri", (matrix,))
    triangle = potri(linalg.cholesky(matrix.T, check_finite=False))[0].T
    inverse = triangle + _star(triangle)
    np.fill_diagonal(inverse, triangle.diagonal().real)
    return inverse


@jit(fastmath={"contract"})
def _fill_gram(
    gram: np.ndarray,
    m: int,
    zeta: complex,
    K: np.ndarray,
    KB: np.ndarray,
    BK: np.ndarray,
    precision: np.ndarray,
    H: np.ndarray,
    half_spectrum: np.ndarray,
    covariance: np.ndarray,
    r: np.ndarray,
) -> None:
    """W H* = (B F B* - B R B*) H* turns every block into a sum of matrices already at hand.

    BK is B* K, and `precision` is F⁻¹ = B* K B.
    """
    n = len(K)
    for i in range(n):
        first, second, third = gram[i, m], gram[n + i, m], gram[2 * n + i, m]
        for j in range(n):
            first[j] = K[i, j]
            first[n + j] = np.conj(zeta) * (np.conj(H[j, i]) - KB[i, j] * r[j])
            first[2 * n + j] = KB[i, j]
        for j in range(n):
            S = half_spectrum[i, j] + np.conj(half_spectrum[j, i]) - covariance[i, j]
            passed = (i == j) - r[i] * precision[i, j]  # S F⁻¹
            second[j] = zeta * (H[i, j] - r[i] * BK[i, j])
            second[n + j] = S - passed * r[j]
            second[2 * n + j] = zeta * passed
        for j in range(n):
            third[j] = BK[i, j]
            third[n + j] = np.conj(zeta) * ((i == j) - precision[i, j] * r[j])
            third[2 * n + j] = precision[i, j]


def _fill_loadings(gram: np.ndarray, loadings: np.ndarray) -> None:
    n = len(loadings)
    gram[3 * n :, : 3 * n] = loadings.T @ gram[:n, : 3 * n]
    gram[: 3 * n, 3 * n :] = _star(gram[3 * n :, : 3 * n])
    gram[3 * n :, 3 * n :] = gram[3 * n :, :n] @ loadings

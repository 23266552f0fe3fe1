"""The scikit-learn estimator for on/off sensor dynamics."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdtwnys._atomic import atomic
from skdtwnys._base import Estimator
from skdtwnys._memory import check_memory
from skdtwnys._parameters import check_choice, check_count, is_number
from skdtwnys._progress import progress
from skdtwnys.dynamics import _echo, _inference
from skdtwnys.dynamics._input import as_matrix
from skdtwnys.dynamics._learning import canonical_order, check_size, learn
from skdtwnys.dynamics._logistic import log_likelihoods
from skdtwnys.dynamics._model import Drift, Model
from skdtwnys.dynamics._moments import tally
from skdtwnys.dynamics._recording import Recording, make_recording
from skdtwnys.dynamics._simulation import as_generator, draw_first_state, simulate


@atomic
class BinaryLinearDynamics(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Learn what drives what from on/off sensors.

    Each sensor has a hidden state. The states follow ``x_t = A x_{t-1} + N(0, W)``, and sensor i
    fires with probability ``sigmoid(x_t[i] + b[i])``. A is sparse, and W is diagonal plus a few
    factors of noise that the sensors share. Where the data has two time scales, as alarm logs do,
    each sensor also gets a drift of its own, which adds to its state and drives no other sensor.

    After ``set_output(transform="pandas")`` or ``"polars"``, every method that returns a column
    for each sensor returns a DataFrame with the sensors' names.

    Parameters
    ----------
    alpha : float, default=1.0
        How much evidence an edge needs. Larger values give a sparser `A_`.
    solver : {"auto", "alternating"}, default="auto"
        "auto" fits the lagged correlations by Whittle's likelihood, or direct triggers beside
        drifts where those suit the data better. It returns A = 0 where the order of the rows
        carries no information. "alternating" is the solver of Nguyen and Washio, for comparison:
        far less accurate, and limited to 32 sensors.
    inference : {"filter", "smooth"}, default="filter"
        What `transform` estimates each state from: the rows up to its own, or all rows.
    fit_intercept : bool, default=True
        Whether to learn b. If False, a sensor at rest fires half of the time.
    binarize : float or None, default=None
        Values above this threshold count as on. If None, values are clipped to [0, 1], which
        reads booleans, ±1 and counts as on or off, and a probability as a soft observation.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    A_ : ndarray of shape (n_sensors, n_sensors)
        ``A_[i, j]`` is the effect of sensor j's state on sensor i's next state.
    intercept_ : ndarray of shape (n_sensors,)
        The log-odds b of firing when the state is zero.
    eigenvalues_ : complex ndarray of shape (n_sensors,)
        The eigenvalues of `A_`, by decreasing modulus.
    noise_variance_ : ndarray of shape (n_sensors,)
        The variance of each state's own noise.
    noise_loadings_ : ndarray of shape (n_sensors, n_factors)
        The shared noise: ``W = diag(noise_variance_) + noise_loadings_ @ noise_loadings_.T``.
    initial_covariance_ : ndarray of shape (n_sensors, n_sensors)
        The covariance of the first state of a run.
    drift_memory_ : ndarray of shape (n_sensors,)
        The share of each sensor's drift that is left after one step.
    drift_variance_ : ndarray of shape (n_sensors,)
        The variance of each sensor's drift; all zero if the model has no drifts.
    n_iter_ : int
        The number of iterations that the solver ran.
    n_features_in_ : int
        The number of sensors.
    feature_names_in_ : ndarray of shape (n_sensors,)
        The sensors' names, if `fit` was given a DataFrame whose column names are strings.

    Examples
    --------
    >>> from skdtwnys import BinaryLinearDynamics
    >>> from skdtwnys.datasets import make_binary_dynamics
    >>> Q, A = make_binary_dynamics(20_000, 10, random_state=0)
    >>> model = BinaryLinearDynamics().fit(Q)
    >>> bool(abs(model.A_ - A).mean() < 0.05)
    True
    >>> model.forecast(Q, 3).shape
    (3, 10)
    """

    __module__ = "skdtwnys"

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        solver: str = "auto",
        inference: str = "filter",
        fit_intercept: bool = True,
        binarize: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.alpha = alpha
        self.solver = solver
        self.inference = inference
        self.fit_intercept = fit_intercept
        self.binarize = binarize
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: None = None, sequence_ids: ArrayLike | None = None) -> Self:
        """Learn the dynamics.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_steps, n_sensors)
            Evenly spaced rows in time order. NaN means that a sensor was not observed.
        y : None
            Ignored.
        sequence_ids : array-like of shape (n_steps,), optional
            Rows with the same label form one run, which is independent of the other runs.

        Returns
        -------
        self
        """
        self._check_parameters()
        with progress(self.verbose, "fit", None) as advance:
            matrix = as_matrix(self, X, reset=True)
            check_size(matrix.shape[1], self.solver)
            recording = make_recording(matrix, self.binarize, sequence_ids)
            sums = tally(recording)
            self._warn_of_constant_sensors(sums.is_constant)
            self._threshold, self._order = self.binarize, canonical_order(sums)
            recording, sums = recording.of_sensors(self._order), sums.of_sensors(self._order)
            fit, echo = learn(recording, sums, self.solver, self.alpha, self.fit_intercept, advance)
            self._store(fit.model)
            self.n_iter_ = fit.n_iterations
            self._echo_inputs, self._echo_weights = echo
            self._echo_rates = _echo.RATES._asdict()
            if not fit.converged:
                warnings.warn(
                    f"The solver did not converge in {self.n_iter_} iterations, so A_ may be "
                    "inaccurate. A larger alpha, wider bins or more steps usually help.",
                    ConvergenceWarning,
                    stacklevel=3,
                )
        return self

    def fit_transform(
        self, X: ArrayLike, y: None = None, sequence_ids: ArrayLike | None = None
    ) -> np.ndarray:
        """Call `fit` and then `transform`, on the same runs."""
        return self.fit(X, y, sequence_ids).transform(X, sequence_ids)

    def transform(self, X: ArrayLike, sequence_ids: ArrayLike | None = None) -> np.ndarray:
        """Estimate the hidden states. `X` and `sequence_ids` are as in `fit`.

        Returns
        -------
        ndarray of shape (n_steps, n_sensors)
            Posterior means of state plus drift, given the rows that `inference` allows.
        """
        check_choice("inference", self.inference, ("filter", "smooth"))
        recording, smooth = self._recording(X, sequence_ids), self.inference == "smooth"
        self._check_room(recording.n_steps, 8)
        with progress(self.verbose, "transform", recording.n_steps * (1 + smooth)) as advance:
            return _inference.states(self._filter(), recording, smooth, advance)

    def one_step_proba(self, X: ArrayLike, sequence_ids: ArrayLike | None = None) -> Any:
        """Predict each row from the rows before it. `X` and `sequence_ids` are as in `fit`.

        Returns
        -------
        ndarray of shape (n_steps, n_sensors)
            The probability that each sensor fires.
        """
        recording = self._recording(X, sequence_ids)
        self._check_room(recording.n_steps, 8)
        probabilities = np.empty(recording.matrix.shape)
        for steps, _, odds in self._predictions(recording):
            recording.write(probabilities, steps, expit(odds))
        return self._labelled(probabilities, rows_of=X)

    def score(self, X: ArrayLike, y: None = None, sequence_ids: ArrayLike | None = None) -> float:
        """Return the mean log-likelihood of `one_step_proba` per observed entry; higher is better.

        The arguments are as in `fit`.
        """
        total, count = 0.0, 0
        for _, values, odds in self._predictions(self._recording(X, sequence_ids)):
            total += np.nansum(log_likelihoods(values, odds))
            count += int(np.count_nonzero(~np.isnan(values)))
        if not count:
            raise ValueError("X holds only NaN, so there is nothing to score.")
        return float(total / count)

    def forecast(self, X: ArrayLike, n_steps: int) -> Any:
        """Predict the steps that follow `X`, which is one run.

        Returns
        -------
        ndarray of shape (n_steps, n_sensors)
            The probability that each sensor fires.
        """
        check_count("n_steps", n_steps)
        recording = self._recording(X, None)
        self._check_room(n_steps, 64)
        engine, memory = self._filter(), _echo.new_memory(recording.n_sensors)
        state = engine.new_state()
        for _ in self._predictions(recording, state, memory):
            pass
        odds = _inference.future_odds(engine, state, n_steps)
        echo = _echo.correction(odds[:1], memory[None].astype(np.float32), *self._echo())
        odds += echo * self._echo_rates["fading"] ** np.arange(n_steps)[:, None]
        return self._labelled(expit(odds)[:, np.argsort(self._order)])

    def sample(self, n_steps: int, random_state: Any = None) -> Any:
        """Simulate a new run.

        Parameters
        ----------
        n_steps : int
        random_state : int, Generator, RandomState or None, default=None

        Returns
        -------
        uint8 ndarray of shape (n_steps, n_sensors)
        """
        check_is_fitted(self)
        check_count("n_steps", n_steps)
        self._check_room(n_steps, 2)
        model, rng = self._model(), as_generator(random_state)
        events = simulate(model, draw_first_state(model, rng), n_steps, rng)
        return self._labelled(events[:, np.argsort(self._order)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _check_room(self, n_steps: int, entry_bytes: int) -> None:
        what = f"{n_steps:,} steps of {len(self.A_):,} sensors"
        check_memory(entry_bytes * int(n_steps) * len(self.A_), what, "Ask for fewer steps.")

    def _check_parameters(self) -> None:
        if not (is_number(self.alpha) and 0 < self.alpha < np.inf):
            raise ValueError(f"alpha must be a positive number; got {self.alpha!r}.")
        check_choice("solver", self.solver, ("auto", "alternating"))
        check_choice("inference", self.inference, ("filter", "smooth"))
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise ValueError(f"fit_intercept must be True or False; got {self.fit_intercept!r}.")
        if not (self.binarize is None or (is_number(self.binarize) and np.isfinite(self.binarize))):
            raise ValueError(f"binarize must be a number or None; got {self.binarize!r}.")

    def _warn_of_constant_sensors(self, is_constant: np.ndarray) -> None:
        names = getattr(self, "feature_names_in_", np.arange(len(is_constant)))[
            is_constant
        ].tolist()
        if names:
            more = f" and {len(names) - 20} more" if len(names) > 20 else ""
            warnings.warn(
                f"Sensors {names[:20]}{more} never change, so nothing is learnt about what drives "
                "them. Values are clipped to [0, 1]; for raw readings, set binarize.",
                stacklevel=4,
            )

    def _store(self, model: Model) -> None:
        """Keep a model whose sensors are in canonical order."""
        eigenvalues = np.linalg.eigvals(model.A).astype(complex)
        self.eigenvalues_ = eigenvalues[np.lexsort((-eigenvalues.imag, -np.abs(eigenvalues)))]
        self._steady_state = _inference.steady_state_if_needed(model)
        (
            self.A_,
            self.noise_variance_,
            self.noise_loadings_,
            self.intercept_,
            self.initial_covariance_,
            drift,
        ) = model.restricted_to(np.argsort(self._order))
        self.drift_memory_, self.drift_variance_ = drift or Drift(*np.zeros((2, len(model.A))))

    def _model(self) -> Model:
        """The model in canonical order, in fresh arrays even if the saved ones are mapped."""
        drift = Drift(self.drift_memory_, self.drift_variance_)
        model = Model(
            self.A_,
            self.noise_variance_,
            self.noise_loadings_,
            self.intercept_,
            self.initial_covariance_,
            drift if np.any(drift) else None,
        )
        return model.restricted_to(self._order)

    def _filter(self) -> _inference.Filter:
        return _inference.filter_with(self._model(), self._steady_state)

    def _echo(self) -> _echo.Echo:
        return _echo.Echo(np.array(self._echo_inputs), np.array(self._echo_weights))

    def _recording(self, X: ArrayLike, sequence_ids: ArrayLike | None) -> Recording:
        check_is_fitted(self)
        matrix = as_matrix(self, X, reset=False)
        return make_recording(matrix, self._threshold, sequence_ids).of_sensors(self._order)

    def _labelled(self, result: np.ndarray, rows_of: Any = None) -> Any:
        """Follow `set_output`, which scikit-learn applies to `transform` alone."""
        own_choice = getattr(self, "_sklearn_output_config", {})
        library = own_choice.get("transform", get_config()["transform_output"])
        if library == "default":
            return result
        names = self.get_feature_names_out().tolist()
        frame = nw.from_numpy(result, schema=names, backend=library).to_native()
        if library == "pandas" and is_pandas_dataframe(rows_of):
            frame.index = rows_of.index
        return frame

    def _predictions(
        self,
        recording: Recording,
        state: _inference.State | None = None,
        memory: np.ndarray | None = None,
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield each block's steps, values and one-step log-odds."""
        engine, echo, rates = self._filter(), self._echo(), _echo.Rates(**self._echo_rates)
        memory = _echo.new_memory(recording.n_sensors) if memory is None else memory
        with progress(self.verbose, "predict", recording.n_steps) as advance:
            for steps, values, starts, tape in _inference.forwards(
                engine, recording, advance, state
            ):
                odds = _inference.predicted_odds(engine, tape)
                recent = _echo.recent_events(values, odds, starts, memory, rates)
                yield steps, values, odds + _echo.correction(odds, recent, *echo)

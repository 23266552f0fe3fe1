"""The scikit-learn estimator for on/off sensor dynamics."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdtwnys._atomic import atomic
from skdtwnys._parameters import as_generator, check_choice, check_count, is_number
from skdtwnys._progress import progress
from skdtwnys._saving.names import public
from skdtwnys._tables.columns import as_list
from skdtwnys.dynamics._data import clock, columns
from skdtwnys.dynamics._data.input import holds_runs, read_table
from skdtwnys.dynamics._data.moments import tally
from skdtwnys.dynamics._data.readings import are_raw
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._data.thinning import thinned
from skdtwnys.dynamics._filters.passes import posteriors
from skdtwnys.dynamics._fit import learning
from skdtwnys.dynamics._fit.logistic import log_likelihoods
from skdtwnys.dynamics._fitted import FittedDynamics
from skdtwnys.dynamics._uses.cause_table import cause_table
from skdtwnys.dynamics._uses.imputation import imputed
from skdtwnys.dynamics._uses.monitor import Monitor
from skdtwnys.dynamics._uses.report import FitReport, make_report
from skdtwnys.dynamics._uses.surprise import Surprise, z_scores


@public("skdtwnys")
@atomic
class BinaryLinearDynamics(OneToOneFeatureMixin, TransformerMixin, FittedDynamics):
    """Learn what drives what from on/off sensors.

    Each sensor has a hidden state, as in [1]_, and the states follow ``x_t = A x_{t-1} + N(0, W)``.
    A sensor's log-odds of firing add up what its state predicts, the effects of past events and of
    inputs, how active all sensors are, and rhythms. :meth:`edges` lists what drives what.

    After ``set_output(transform="pandas")`` or ``"polars"``, every method that returns a column
    for each sensor returns a DataFrame with the sensors' names.

    Parameters
    ----------
    alpha : float, default=1.0
        How much evidence an edge needs. Larger values give fewer and surer edges.
    inputs : list of str or int, optional
        Columns, by name or position, that may drive sensors and are driven by nothing. They may be
        continuous. Results have no columns for them.
    periods : list of float or duration, optional
        Cycles that are known to be there, in steps or as durations such as "1d". Clear ones are
        found without it.
    bin_seconds : float, optional
        How long a step lasts. By default it is read from X's dates or durations, if it has any.
    solver : {"auto", "alternating"}, default="auto"
        "auto" fits the whole model. "alternating" is the solver of [1]_, for
        comparison. It fits the hidden states alone, far less accurately, for at most 32 sensors.
    inference : {"filter", "smooth"}, default="filter"
        What `transform` estimates each state from: the rows up to its own, or all rows.
    fit_intercept : bool, default=True
        Whether to learn b. If False, a sensor at rest fires half of the time.
    binarize : float or None, default=None
        Values above this threshold count as on. If None, values are clipped to [0, 1], which
        reads booleans, ±1 and counts as on or off, and a probability as a soft observation.
        Other values need a threshold, and `fit` warns of them.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    A_ : ndarray of shape (n_sensors, n_sensors)
        ``A_[i, j]`` is the effect of sensor j's state on sensor i's next state, with the effects
        of events linearised. Off the diagonal it is zero, but for edges, `rhythm_sensors_`, and
        the links of a hidden network that are too unsure to be listed.
    eigenvalues_ : complex ndarray of shape (n_sensors,)
        The eigenvalues of `A_`, by decreasing modulus.
    evidence_ : ndarray of shape (n_features_in_, n_features_in_)
        How surely column j drives column i. It is 0 or more, and edges have the most.
    mechanism_ : str ndarray of shape (n_sensors,)
        What each sensor's edges act through: other sensors' "events", or their "states".
    bic_ : dict
        The Bayesian information criterion of each rival explanation. The lowest won.
    rhythm_sensors_ : ndarray
        The sensors whose block of `A_` holds a shared rhythm, from which no edge is claimed.
    set_aside_ : dict of ndarray
        Faults that were left out of the search for edges: the `sensor` (None for all), the
        `first_row` and `last_row`, and the `reason`.
    state_transition_ : ndarray of shape (n_sensors, n_sensors)
        The matrix A that moves the hidden states alone.
    intercept_ : ndarray of shape (n_sensors,)
        The log-odds b that the hidden states give when they are zero.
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
    offset_, state_weight_ : ndarray of shape (n_sensors,)
        The log-odds start at `offset_`, plus `state_weight_` times those that the states predict.
    history_ : dict of ndarray
        Effects of past events and inputs: each term's `target` and `source` (positions in X),
        `delay`, `fading`, whether it `saturates`, and its `weight`.
    activity_ : dict
        Each sensor's `weight` on how much more than usual all sensors switch, with the
        `recent_fading`, `usual_fading` and `floor` that define this.
    rhythms_ : dict
        Each rhythm's `period` and complex `weight` on each sensor's log-odds and `amplitude` in
        its rate, with the `phase_weight`, `rate` and `fading` by which its phase is inferred.
    sticking_ : dict
        The chances at each step of the `onset` and `release` of a fault, in which a sensor repeats
        its last value. They are fixed, and keep such a fault from spoiling predictions.
    input_mean_, input_scale_ : ndarray of shape (n_inputs,)
        What the inputs are standardised by.
    bin_seconds_ : float or None
        How long a step lasts, if that is known.
    n_iter_ : int
        The number of iterations that the fit of the hidden states ran.
    n_features_in_ : int
        The number of columns: sensors and inputs.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if `fit` was given a DataFrame whose column names are strings.

    References
    ----------
    .. [1] V. P. Nguyen and T. Washio, "A study on high dimensional modeling" (in Japanese).

    Examples
    --------
    >>> from skdtwnys import BinaryLinearDynamics
    >>> from skdtwnys.datasets import make_binary_dynamics
    >>> Q, A = make_binary_dynamics(20_000, 10, random_state=0)
    >>> model = BinaryLinearDynamics().fit(Q)
    >>> edges = model.edges()
    >>> bool(A[edges["target"][0], edges["source"][0]])
    True
    >>> model.forecast(Q, 3).shape
    (3, 10)
    """

    # With scikit-learn's metadata routing switched on, the runs reach each method unasked.
    __metadata_request__fit: ClassVar = {"sequence_ids": True}
    __metadata_request__score: ClassVar = {"sequence_ids": True}
    __metadata_request__transform: ClassVar = {"sequence_ids": True}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        inputs: Any = None,
        periods: Any = None,
        bin_seconds: float | None = None,
        solver: str = "auto",
        inference: str = "filter",
        fit_intercept: bool = True,
        binarize: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.alpha = alpha
        self.inputs = inputs
        self.periods = periods
        self.bin_seconds = bin_seconds
        self.solver = solver
        self.inference = inference
        self.fit_intercept = fit_intercept
        self.binarize = binarize
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: None = None, sequence_ids: ArrayLike | None = None) -> Self:
        """Learn the dynamics.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_steps, n_features)
            Evenly spaced rows in time order. NaN means that a sensor was not observed. Runs that
            are independent of each other come from ``bin_events(by=...)``, as a list of tables,
            or under a pandas MultiIndex whose last level is the time.
        y : None
            Ignored.
        sequence_ids : array-like of shape (n_steps,), optional
            Rows with the same label form one run. Use it if X does not tell the runs apart.

        Returns
        -------
        self
        """
        self._check_parameters()
        table = read_table(self, X, sequence_ids, reset=True)
        names = getattr(self, "feature_names_in_", None)
        self._inputs = columns.input_positions(self.inputs, names, table.matrix.shape[1])
        learning.check_size(0, len(self._sensors), self.solver)
        inputs = columns.read_inputs(table.matrix, self._inputs)
        self.input_mean_, self.input_scale_ = columns.means_and_scales(inputs, table.repeats)
        self._threshold = self.binarize
        self.bin_seconds_ = clock.bin_seconds(self.bin_seconds, table.bin_seconds)
        self._first_date = None if table.dates is None else float(table.dates[0])
        recording = self._as_recording(table)
        self._warn_of_raw_readings(recording.of_sensors(self._sensors))
        longest = int(recording.remaining.max()) + 1
        self._longest_run = (
            None if sequence_ids is None or longest == recording.n_steps else longest
        )
        return self._learn(recording)

    def _learn(self, recording: Recording) -> Self:
        periods = clock.periods_in_steps(self.periods, self.bin_seconds_)
        sensors = recording.of_sensors(self._sensors)
        sensors = thinned(sensors) if self.solver == "auto" else sensors.expanded()
        recording = sensors.of_columns(recording.columns)
        learning.check_size(recording.n_steps, len(self._sensors), self.solver)
        sums = tally(recording.of_sensors(self._sensors))
        self._warn_of_constant_sensors(sums.is_constant)
        self._order = learning.canonical_order(sums)
        data = recording.of_sensors(self._sensors[self._order]), sums.of_sensors(self._order)
        with progress(self.verbose, "fit", None) as advance:
            if self.solver == "alternating":
                learnt = learning.learn_by_alternating(
                    *data, self.alpha, self.fit_intercept, advance
                )
            else:
                learnt = learning.learn(*data, periods, self.alpha, self.fit_intercept, advance)
        self._store_model(learnt.model)
        self._store_findings(learnt, recording)
        if not learnt.converged:
            warnings.warn(
                f"The solver did not converge in {self.n_iter_} iterations, so A_ may be "
                "inaccurate. A larger alpha, wider bins or more steps usually help.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return self

    def fit_transform(
        self, X: ArrayLike, y: None = None, sequence_ids: ArrayLike | None = None
    ) -> np.ndarray:
        """Call `fit` and then `transform`, on the same runs."""
        return self.fit(X, y, sequence_ids).transform(X, sequence_ids)

    def edges(self) -> Any:
        """List what drives what, surest first.

        Returns
        -------
        dict of ndarray, or a DataFrame after `set_output`
            `source` and `target` are column names, or positions in an array. `effect` is the
            extra target events that one source event brings, or one unit of an input for one
            step. `delay` is the typical lag in steps, and `evidence` is as in `evidence_`.
            If `bin_seconds_` is known, there is also `delay_seconds`.
        """
        check_is_fitted(self)
        return self._as_table(self._edges())

    def transform(
        self, X: ArrayLike, sequence_ids: ArrayLike | None = None, *, return_std: bool = False
    ) -> Any:
        """Estimate the hidden states. `X` and `sequence_ids` are as in `fit`.

        Returns
        -------
        means : ndarray of shape (n_steps, n_sensors)
            Posterior means of state plus drift, given the rows that `inference` allows.
        deviations : ndarray of shape (n_steps, n_sensors)
            Their standard deviations, only if `return_std`.
        """
        check_choice("inference", self.inference, ("filter", "smooth"))
        recording = self._every_step(X, sequence_ids, 8 + 8 * return_std)
        smooth, engine = self.inference == "smooth", self._predictor().filter
        tables = [np.empty((recording.n_steps, recording.n_sensors)) for _ in range(1 + return_std)]
        with progress(self.verbose, "transform", recording.n_steps * (1 + smooth)) as advance:
            for steps, means, variances in posteriors(engine, recording, smooth, advance):
                recording.write(tables[0], steps, means)
                if return_std:
                    recording.write(tables[1], steps, np.sqrt(variances))
        results = tuple(self._labelled(table, rows_of=X) for table in tables)
        return results if return_std else results[0]

    def one_step_proba(self, X: ArrayLike, sequence_ids: ArrayLike | None = None) -> Any:
        """Predict each row from the rows before it. `X` and `sequence_ids` are as in `fit`.

        Returns
        -------
        ndarray of shape (n_steps, n_sensors)
            The probability that each sensor fires.
        """
        recording = self._every_step(X, sequence_ids, 8)
        probabilities = np.empty((recording.n_steps, recording.n_sensors))
        for steps, _, prediction in self._read(self._predictor(), recording):
            recording.write(probabilities, steps, expit(prediction.odds))
        return self._labelled(probabilities, rows_of=X)

    def score(self, X: ArrayLike, y: None = None, sequence_ids: ArrayLike | None = None) -> float:
        """Return the mean log-likelihood of `one_step_proba` per observed entry; higher is better.

        The arguments are as in `fit`. If the model was fitted on a sample of long silences, so is
        it scored.
        """
        recording = self._recording(X, sequence_ids)
        if sequence_ids is None and not holds_runs(X):
            self._refuse_joined_runs(recording.duration)
        recording, predictor = self._sampled(recording), self._predictor()
        total = count = 0.0
        for steps, values, prediction in self._read(predictor, recording):
            weights = recording.weights[steps]
            total += weights @ np.nansum(log_likelihoods(values, prediction.odds), axis=1)
            count += weights @ np.count_nonzero(values == values, axis=1)
        if not count:
            raise ValueError("X holds only NaN, so there is nothing to score.")
        return float(total / count)

    def causes(self, X: ArrayLike, sequence_ids: ArrayLike | None = None) -> Any:
        """Share each event out among its causes. `X` and `sequence_ids` are as in `fit`.

        Returns
        -------
        dict of ndarray, or a DataFrame after `set_output`
            A line for each cause of each event, the largest first. The event is `sensor` firing
            in `row` of X. The cause's `kind` is "event", "input" or "background". `source` is its
            sensor or input, or None; `source_row` is the earlier event's row, or -1. An event's
            values of `share` add up to 1.
        """
        return cause_table(self, self._recording(X, sequence_ids))

    def surprise(self, X: ArrayLike, window: int = 1, sequence_ids: ArrayLike | None = None) -> Any:
        """Tell how unusual each sensor's latest steps are. `X` and `sequence_ids` are as in `fit`.

        Parameters
        ----------
        window : int, default=1
            How many steps are judged together, up to and including each. Silence takes a window
            in which several events are expected.

        Returns
        -------
        ndarray of shape (n_steps, n_sensors)
            z-scores, negative for too few events. By chance, about 3 in 1,000 or fewer lie beyond
            ±3. They are NaN where the whole window is unobserved.
        """
        check_count("window", window)
        recording, predictor = self._every_step(X, sequence_ids, 8), self._predictor()
        # A run is judged as a monitor would judge it, but needs no ring beyond its own length.
        judge = Surprise(predictor.model, window, int(recording.remaining.max()) + 1)
        scores = np.empty((recording.n_steps, recording.n_sensors))
        for steps, values, prediction in self._read(predictor, recording):
            chances = judge.log_chances(values, recording.starts(steps), prediction)
            recording.write(scores, steps, z_scores(chances))
        return self._labelled(scores, rows_of=X)

    def impute(self, X: ArrayLike, sequence_ids: ArrayLike | None = None) -> Any:
        """Fill in what was not observed. `X` and `sequence_ids` are as in `fit`.

        Returns
        -------
        ndarray of shape (n_steps, n_sensors)
            For each NaN, the probability of firing, given the rows before and after. The other
            entries are as the model reads them: in [0, 1].
        """
        recording = self._every_step(X, sequence_ids, 80)
        result = np.empty((recording.n_steps, recording.n_sensors))
        with progress(self.verbose, "impute", 3 * recording.n_steps) as advance:
            values = imputed(self._predictor(), self._neutral_drive, recording, advance)
        recording.write(result, slice(0, len(result)), values)
        return self._labelled(result, rows_of=X)

    def monitor(self, X: ArrayLike | None = None, *, window: int = 1) -> Monitor:
        """Follow a run live, one row at a time.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix, optional
            The rows so far; of several runs, the last goes on. By default, a new run begins.
        window : int, default=1
            As in `surprise`.

        Returns
        -------
        :class:`~skdtwnys.dynamics.Monitor`
        """
        check_is_fitted(self)
        check_count("window", window)
        return Monitor(self, window, None if X is None else self._recording(X, None))

    def report(
        self,
        X: ArrayLike,
        X_test: ArrayLike | None = None,
        *,
        sequence_ids: ArrayLike | None = None,
    ) -> FitReport:
        """Check the fit. Print the result for a short summary.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            The data that the model was fitted on.
        X_test : array-like, DataFrame or sparse matrix, optional
            Data that it has not seen. By default, a copy of the model is fitted without the last
            quarter of X, and judged on that quarter. That takes about as long as `fit`.
        sequence_ids : array-like of shape (n_steps,), optional
            The runs of X, as in `fit`.

        Returns
        -------
        :class:`~skdtwnys.dynamics.FitReport`
        """
        test = None if X_test is None else self._recording(X_test, None)
        return make_report(self, self._recording(X, sequence_ids), test)

    def forecast(self, X: ArrayLike, n_steps: int, inputs: ArrayLike | None = None) -> Any:
        """Predict the steps that follow `X`, or its last run.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_past_steps, n_features)
        n_steps : int
        inputs : array-like or DataFrame of shape (n_steps, n_inputs), optional
            The inputs' future values, if the model has inputs. A DataFrame is read by name, and
            an array in the order of the `inputs` parameter.

        Returns
        -------
        ndarray of shape (n_steps, n_sensors)
            The probability that each sensor fires.
        """
        check_count("n_steps", n_steps)
        recording = self._fewest_steps(self._recording(X, None))
        return self._forecast(self._predictor(), n_steps, inputs, recording)

    def sample(
        self, n_steps: int, random_state: Any = None, inputs: ArrayLike | None = None
    ) -> Any:
        """Simulate a new run.

        Parameters
        ----------
        n_steps : int
        random_state : int, Generator, RandomState or None, default=None
        inputs : array-like or DataFrame of shape (n_steps, n_inputs), optional
            As in `forecast`.

        Returns
        -------
        int32 ndarray of shape (n_steps, n_sensors)
        """
        check_is_fitted(self)
        check_count("n_steps", n_steps)
        self._check_room(n_steps, 2)
        events = self._predictor().sample(
            self._future_inputs(inputs, n_steps), as_generator(random_state)
        )
        return self._labelled(events[:, np.argsort(self._order)])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the sensors' names: those of the columns that are not inputs."""
        return super().get_feature_names_out(input_features)[self._sensors]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _refuse_joined_runs(self, n_steps: int) -> None:
        if self._longest_run is not None and n_steps > self._longest_run:
            raise ValueError(
                f"fit was given sequence_ids, but score has none for {n_steps:,} rows, which is "
                "more than any run of fit. Cross-validation does not pass them on: give it the "
                "runs as a list of tables, or from bin_events(by=...). For one long run, pass [X]."
            )

    def _check_parameters(self) -> None:
        if not (is_number(self.alpha) and 0 < self.alpha < np.inf):
            raise ValueError(f"alpha must be a positive number; got {self.alpha!r}.")
        check_choice("solver", self.solver, ("auto", "alternating"))
        check_choice("inference", self.inference, ("filter", "smooth"))
        if self.solver == "alternating" and any(map(as_list, (self.periods, self.inputs))):
            raise ValueError("solver='alternating' takes no inputs or periods. Use solver='auto'.")
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise ValueError(f"fit_intercept must be True or False; got {self.fit_intercept!r}.")
        if not (self.binarize is None or (is_number(self.binarize) and np.isfinite(self.binarize))):
            raise ValueError(f"binarize must be a number or None; got {self.binarize!r}.")

    def _warn_of_raw_readings(self, sensors: Recording) -> None:
        """Not an error, since a scikit-learn estimator must accept any numbers."""
        if self.binarize is None and (is_raw := are_raw(sensors)).any():
            warnings.warn(
                f"Sensors {_listed(self._names[sensors.columns[is_raw]])} hold raw readings, which "
                "are clipped to [0, 1] and so misread. Set binarize to the value above which a "
                "sensor is on, pass X > thresholds if each has its own, or name them in inputs.",
                stacklevel=4,
            )

    def _warn_of_constant_sensors(self, is_constant: np.ndarray) -> None:
        if is_constant.any():
            warnings.warn(
                f"Sensors {_listed(self._names[self._sensors[is_constant]])} never change, so "
                "nothing is learnt about what drives them. Check their values against binarize.",
                stacklevel=5,
            )


def _listed(names: np.ndarray) -> str:
    return str(names[:20].tolist()) + (f" and {len(names) - 20} more" if len(names) > 20 else "")

"""Between the estimator's attributes, in the user's terms, and the model in canonical order."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skdtwnys._base import Estimator
from skdtwnys._memory import check_memory
from skdtwnys._progress import progress
from skdtwnys.dynamics._data import clock, columns
from skdtwnys.dynamics._data.input import Table, pandas_index, read_table
from skdtwnys.dynamics._data.recording import Recording, make_recording
from skdtwnys.dynamics._data.thinning import stretches, thinned
from skdtwnys.dynamics._edges import edge_table, transition_matrix
from skdtwnys.dynamics._filters.passes import steady_state_if_needed
from skdtwnys.dynamics._fit.learning import Learnt
from skdtwnys.dynamics._model import Activity, History, Model, Rhythms, Sticking
from skdtwnys.dynamics._prediction import Predictor
from skdtwnys.dynamics._states import Drift, States
from skdtwnys.dynamics._stepping import Prediction


class FittedDynamics(Estimator):
    """The private half of `BinaryLinearDynamics`."""

    solver: str
    verbose: bool
    bin_seconds_: float | None
    input_mean_: np.ndarray
    input_scale_: np.ndarray
    _first_date: float | None  # in seconds
    _inputs: np.ndarray  # their positions in X
    _longest_run: int | None  # in steps, if `fit` needed sequence_ids to tell the runs apart
    _order: np.ndarray  # the canonical one, of the sensors
    _threshold: float | None

    @property
    def _names(self) -> np.ndarray:
        return getattr(self, "feature_names_in_", np.arange(self.n_features_in_))

    @property
    def _sensors(self) -> np.ndarray:
        return np.delete(np.arange(self.n_features_in_), self._inputs)

    @property
    def _columns(self) -> np.ndarray:
        """The column of X for each of the model's own: sensors in canonical order, then inputs."""
        return np.r_[self._sensors[self._order], self._inputs]

    def _store_model(self, model: Model) -> None:
        # The paper's solver gives an A that need not be stable, and so has no steady state.
        self._steady_state = steady_state_if_needed(model.states) if self.solver == "auto" else None
        model = model.renumbered(np.argsort(self._order), self._columns)
        (
            self.state_transition_,
            self.noise_variance_,
            self.noise_loadings_,
            self.intercept_,
            self.initial_covariance_,
            drift,
        ) = model.states
        self.drift_memory_, self.drift_variance_ = drift or Drift(*np.zeros((2, len(self._order))))
        self.offset_, self.state_weight_ = model.offset, model.state_weight
        self.history_, self.activity_ = model.history._asdict(), model.activity._asdict()
        self.rhythms_, self.sticking_ = model.rhythms._asdict(), model.sticking._asdict()

    def _model(self) -> Model:
        """The model in canonical order, in fresh arrays even if the saved ones are mapped."""
        return self._stored_model().renumbered(self._order, np.argsort(self._columns))

    def _stored_model(self) -> Model:
        drift = Drift(self.drift_memory_, self.drift_variance_)
        states = States(
            self.state_transition_,
            self.noise_variance_,
            self.noise_loadings_,
            self.intercept_,
            self.initial_covariance_,
            drift if np.any(drift) else None,
        )
        parts = History(**self.history_), Activity(**self.activity_), Rhythms(**self.rhythms_)
        return Model(states, self.offset_, self.state_weight_, *parts, Sticking(**self.sticking_))

    def _store_findings(self, learnt: Learnt, recording: Recording) -> None:
        n, back, rotation = len(self._order), np.argsort(self._order), learnt.rotation
        A = transition_matrix(learnt.model.states, learnt.effects[:, :n])
        carriers = back[:0]
        if rotation and rotation.suits(A):
            A, carriers = rotation.imposed_on(A), rotation.sensors
        eigenvalues = np.linalg.eigvals(A).astype(complex)
        self.A_ = A[np.ix_(back, back)]
        self.eigenvalues_ = eigenvalues[np.lexsort((-eigenvalues.imag, -np.abs(eigenvalues)))]
        self.rhythm_sensors_ = self._names[np.sort(self._columns[carriers])]
        self.evidence_, self._history_effects = np.zeros((2, *[self.n_features_in_] * 2))
        pairs = np.ix_(self._columns[:n], self._columns)
        self.evidence_[pairs] = learnt.evidence
        self._history_effects[pairs] = np.where(learnt.is_unsure, np.nan, learnt.effects)
        self._history_effects[:, self._inputs] /= self.input_scale_
        self._neutral_drive = learnt.neutral_drive
        self.mechanism_ = np.where(learnt.in_network, "states", "events")[back]
        self.bic_, self.n_iter_ = learnt.bic, learnt.n_iterations
        self.set_aside_ = recording.describe(learnt.set_aside, self._names)

    def _edges(self) -> dict[str, np.ndarray]:
        model = self._stored_model()
        table = edge_table(model, self._sensors, self._history_effects, self.evidence_)
        table |= {end: self._names[table[end]] for end in ("source", "target")}
        if self.bin_seconds_:
            table["delay_seconds"] = table["delay"] * self.bin_seconds_
        return table

    def _predictor(self) -> Predictor:
        return Predictor(self._model(), self._steady_state, len(self._inputs))

    def _scaled(self, inputs: np.ndarray) -> np.ndarray:
        """An input that was not observed counts as average."""
        return np.nan_to_num((inputs - self.input_mean_) / self.input_scale_)

    def _future_inputs(self, inputs: ArrayLike | None, n_steps: int) -> np.ndarray:
        return self._scaled(columns.future_inputs(inputs, self._names[self._inputs], n_steps))

    def _as_recording(self, table: Table) -> Recording:
        inputs = self._scaled(columns.read_inputs(table.matrix, self._inputs))
        matrix, sequence_ids, repeats, _, dates = table
        recording = make_recording(matrix, self._threshold, sequence_ids, inputs, repeats)
        if dates is not None:
            clock.check_times(dates, recording.rows, recording.remaining)
        if dates is None or self._first_date is None or not self.bin_seconds_:
            return recording
        return replace(recording, dates=(dates - self._first_date) / self.bin_seconds_)

    def _recording(self, X: Any, sequence_ids: ArrayLike | None) -> Recording:
        """Read new data. It lists as few steps as X stores."""
        check_is_fitted(self)
        table = read_table(self, X, sequence_ids, reset=False)
        given, fitted = table.bin_seconds, self.bin_seconds_
        if clock.widths_differ(given, fitted):
            raise ValueError(
                f"X has bins of {given:g} s, but the model was fitted on bins of {fitted:g} s."
            )
        return self._as_recording(table).of_sensors(self._sensors[self._order])

    def _every_step(self, X: Any, sequence_ids: ArrayLike | None, entry_bytes: int) -> Recording:
        """Read new data, for a result of so many bytes for each step and sensor."""
        recording = self._recording(X, sequence_ids)
        self._check_room(recording.duration, entry_bytes)
        return recording.expanded()

    def _fewest_steps(self, recording: Recording) -> Recording:
        """List the steps that a prediction cannot jump over."""
        follows_states = self._stored_model().follows_states
        return recording.expanded() if follows_states else stretches(recording)

    def _sampled(self, recording: Recording) -> Recording:
        """List the steps over which to average a prediction."""
        follows_states = self._stored_model().follows_states
        return recording.expanded() if follows_states else thinned(recording)

    def _check_room(self, n_steps: int, entry_bytes: int) -> None:
        what = f"{n_steps:,} steps of {len(self.A_):,} sensors"
        check_memory(entry_bytes * int(n_steps) * len(self.A_), what, "Ask for fewer steps.")

    def _read(
        self, predictor: Predictor, recording: Recording, with_terms: bool = False
    ) -> Iterator[tuple[slice, np.ndarray, Prediction]]:
        with progress(self.verbose, "predict", recording.n_steps) as advance:
            for steps, values, prediction in predictor.read(recording, with_terms):
                yield steps, values, prediction
                advance(len(values))

    def _forecast(
        self,
        predictor: Predictor,
        n_steps: int,
        inputs: ArrayLike | None,
        unread: Recording | None = None,
    ) -> Any:
        """Predict from where the predictor stands, once it has taken any `unread` rows."""
        self._check_room(n_steps, 64)
        future = self._future_inputs(inputs, n_steps)
        if unread is not None:
            for _ in self._read(predictor, unread):
                pass
        return self._labelled(predictor.forecast(future)[:, np.argsort(self._order)])

    def _labelled(self, result: np.ndarray, rows_of: Any = None) -> Any:
        """Follow `set_output`, which scikit-learn applies to `transform` alone."""
        if self._library == "default":
            return result
        names = self.get_feature_names_out().tolist()
        frame = nw.from_numpy(result, schema=names, backend=self._library).to_native()
        if self._library == "pandas" and (index := pandas_index(rows_of)) is not None:
            frame.index = index
        return frame

    def _as_table(self, table: dict[str, np.ndarray]) -> Any:
        if self._library == "default":
            return table
        lists = {name: column.tolist() for name, column in table.items() if column.dtype == object}
        return nw.from_dict(table | lists, backend=self._library).to_native()

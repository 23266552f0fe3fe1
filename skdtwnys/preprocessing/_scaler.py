"""Standardise series of any lengths."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdtwnys._atomic import atomic
from skdtwnys._base import Estimator
from skdtwnys._engine.packed import lengths
from skdtwnys._engine.standardizing import Standardizer, channel_moments
from skdtwnys._parameters import check_choice
from skdtwnys._saving.names import public
from skdtwnys._tables.named import named, named_pieces
from skdtwnys._validation import Reading, read_for_fit, read_like_fit


@public("skdtwnys.preprocessing")
@atomic
@dataclass(eq=False, repr=False)
class SeriesScaler(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Give each channel zero mean and unit variance, in each series or over all of them.

    A channel that is constant, or constant but for rounding, becomes zeros. Padding takes no part,
    and stays NaN. Ids and channel names are passed on, with the channels in the order of `fit`.

    Parameters
    ----------
    per : {"series", "channel"}, default="series"
        ``"series"`` z-normalises each series on its own, so that only shape matters.
        ``"channel"`` learns one mean and scale for each channel from the training data, so that
        channels in different units count equally and levels still matter.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (channels,)
        Each channel's mean and standard deviation over all training steps; a scale of 1 where
        it is constant.
    n_channels_in_ : int
        Channels of the training series.
    n_features_in_ : int
        Steps of the training series, if all came with the same number.

    Examples
    --------
    >>> from skdtwnys.preprocessing import SeriesScaler
    >>> SeriesScaler().fit_transform([[1, 3], [5, 5, 5]])
    [array([-1.,  1.]), array([0., 0., 0.])]
    """

    per: str = "series"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each channel's mean and scale.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.
        y : ignored

        Returns
        -------
        self : SeriesScaler
        """
        check_choice("per", self.per, ("series", "channel"))
        self.mean_, self.scale_ = channel_moments(read_for_fit(self, X, y).series)
        return self

    def transform(self, X: Any) -> Any:
        """Standardise series.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.

        Returns
        -------
        scaled : ndarray of X's shape, or a list of arrays for a list of series of other lengths
        """
        check_is_fitted(self)
        check_choice("per", self.per, ("series", "channel"))
        reading = read_like_fit(self, X)
        return self._shaped(self._standardizer.values_of(reading.series), reading, X)

    def inverse_transform(self, X: Any) -> Any:
        """Bring standardised series back to their units. It needs ``per="channel"``.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.

        Returns
        -------
        series : as from :meth:`transform`
        """
        check_is_fitted(self)
        if self.per != "channel":
            raise ValueError(
                f"inverse_transform needs per='channel'. With per={self.per!r}, each series has "
                "its own mean and scale, which are not kept."
            )
        reading = read_like_fit(self, X)
        values, _, channels = reading.series
        restored = self._standardizer.restored(values.reshape(-1, channels))
        return self._shaped(restored.ravel(), reading, X)

    @property
    def _standardizer(self) -> Standardizer:
        return Standardizer(self.per, self.mean_, self.scale_)

    def _shaped(self, values: np.ndarray, reading: Reading, X: Any) -> Any:
        """Give new values the form and the names of X."""
        series, shape, names, origin, _ = reading
        # As a table, a list of another length would look to the next step like a dropped column.
        is_list = not hasattr(X, "shape")
        if shape is None or (is_list and shape[1] != getattr(self, "n_features_in_", None)):
            steps = values if series.channels == 1 else values.reshape(-1, series.channels)
            return named_pieces(steps, series.offsets // series.channels, names, origin)
        if len(values) == np.prod(shape):
            block = values.reshape(shape)
        else:
            block = np.full(shape, np.nan, values.dtype)
            block[np.arange(shape[1]) < lengths(series)[:, None]] = values.reshape(-1, *shape[2:])
        names = names if block.ndim == 3 else None
        if not (names or origin):
            return block
        return named(block, names, *origin or (np.full(len(block), None), None))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names of the output's columns, which are those of the input."""
        check_is_fitted(self)
        if not hasattr(self, "n_features_in_") or self.n_channels_in_ > 1:
            raise ValueError(
                "Ragged or multivariate series do not fit in a data frame. Call "
                "set_output(transform='default') on the SeriesScaler."
            )
        return super().get_feature_names_out(input_features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

"""Pattern search by brute force: measure every part, take the best, exclude, and repeat."""

import numpy as np

from skdtwnys.distances import pairwise_dtw
from skdtwnys.preprocessing import SeriesScaler


def scaled(series):
    return SeriesScaler().fit_transform(np.array(series))


def stretched(query, length):
    times, own = np.linspace(0, len(query) - 1, length), np.arange(len(query))
    return np.column_stack([np.interp(times, own, channel) for channel in query.T])


def candidates(query, recording, window=0.1, normalize=True, length="fixed", longest=None):
    """Each part without a gap, as (distance, length, start)."""
    query, recording = (np.reshape(each, (len(each), -1)) for each in (query, recording))
    m, lengths = len(query), [len(query)]
    if length == "free" and normalize:
        lengths = {max(round(m * 2 ** (power / 8)), min(m, 3)) for power in range(-8, 9)}
    elif length == "free":
        lengths, window = range(1, (longest or len(recording)) + 1), None
    found = []
    for size in lengths:
        starts = range(len(recording) - size + 1)
        starts = [at for at in starts if not np.isnan(recording[at : at + size]).any()]
        if starts:
            parts, own = [recording[at : at + size] for at in starts], [query]
            if normalize:
                parts, own = scaled(parts), scaled(own)
                own = own if size == m else scaled([stretched(own[0], size)])
            distances = pairwise_dtw(own, parts, window=window)[0]
            distances *= (m / size) ** 0.5 if normalize else 1
            found += [(each, size, at) for each, at in zip(distances, starts, strict=True)]
    return sorted(found)


def matches(query, recording, n_matches=None, radius=None, overlap=0.25, **how):
    """Rows of (start, stop, distance)."""
    picks, cores = [], []
    for distance, size, start in candidates(query, recording, **how):
        if len(picks) == (n_matches or (radius is None) or -1):
            break
        is_near = radius is None or distance <= radius
        if is_near and all(start >= last or start + size <= first for first, last in cores):
            picks.append((start, start + size, distance))
            margin = int(overlap * size + 1e-9)
            cores.append((start + margin, start + size - margin))
    return np.reshape(picks, (-1, 3))

"""
Find a pattern in a long recording
==================================

A machine logs its pressure once a second for six hours. Given one example of a fault, find the
others, though they come at other levels, sizes and speeds.
"""

# %%
# The log
# -------
# The pressure drifts. In a fault it jumps, and then rings down. The sensor was off for a while.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skdtwnys.plotting import MatchesDisplay
from skdtwnys.subsequence import find_matches


def fault(seconds):
    t = np.linspace(-0.2, 1, seconds)
    return (t > 0) * np.exp(-2.5 * t) * np.sin(6 * np.pi * t)


rng = np.random.default_rng(0)
values = 50 + rng.normal(0, 0.1, 6 * 3600).cumsum()
for start, seconds in {1500: 200, 5200: 120, 9000: 340, 14_300: 210, 19_000: 270}.items():
    values[start : start + seconds] += rng.uniform(4, 8) * fault(seconds)
values[11_000:12_000] = np.nan
times = pd.date_range("2026-05-04 06:00", periods=len(values), freq="s")
pressure = pd.Series(values, times, name="pressure")

# %%
# Matches of any speed
# --------------------
# With ``length="free"``, a match can be from half as long as the query to twice as long. We ask for
# more matches than there are faults. The distance jumps where the faults run out.
query = fault(200)
find_matches(query, pressure, n_matches=7, length="free").to_frame()

# %%
# All within a distance
# ---------------------
# A radius inside that jump gives the five faults, each once.
matches = find_matches(query, pressure, radius=3, length="free")
MatchesDisplay.from_matches(matches, query, pressure)
plt.show()

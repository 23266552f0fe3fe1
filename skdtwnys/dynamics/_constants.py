"""The numbers that decide what a fit finds. Those of an optimiser's path stay beside it."""

from skdtwnys.dynamics._model import Shape, Sticking

# --- Evidence ---

# An edge among n sensors needs z > alpha * MARGIN * sqrt(2 ln(n + SENSORS) + 1). That is the
# universal threshold for n candidates, held up for small n, and widened for the skewness of counts.
THRESHOLD_MARGIN, THRESHOLD_SENSORS = 1.15, 40
DYNAMICS_LEVEL = 0.02  # a bound on the chance that shuffled rows show any dynamics
CLEAR_LEVEL = 0.001  # the chance of a false rhythm, or of any edge among unrelated sensors
NULL_MEDIAN = 1.2  # of the best z-score over the four shapes, for an unrelated pair
ENTRY_COST = 9.0  # the χ² at which a term joins the search: three standard errors
# The recording is cut into stretches, and none counts for more than the third best. So one episode
# counts for little, even if it straddles a cut.
N_STRETCHES, FEWEST_EPISODES = 32, 3
# A network's edge needs this z-score among its rivals, after a discount for the starts that missed
# it and the other edges. In simulations, about half of the edges below it were false.
Z_AMONG_RIVALS = 2.0

# --- History ---

# The previous step, and counts that last 2, 5 and 20 steps. Any fading effect in that range has a
# correlation above 0.85 with one of them. The logarithm makes effects that add up fit log-odds.
SHAPES = tuple(Shape(1, fading, True) for fading in (0.0, 0.5, 0.8, 0.95))
OWN_SHAPES = (*SHAPES, Shape(1, 0.99, True))  # a sensor's own past also shows its slow changes
# Where hidden states are not followed, these counts stand in for a sensor's drift.
SLOW_SHAPES = tuple(Shape(1, 1 - 1 / span, True) for span in (1e3, 1e4, 1e5))
# An input may act at once, or set in late. It may be negative, so it takes no logarithm.
INPUT_SHAPES = (
    *(Shape(delay, 0.0, False) for delay in (0, 1)),
    *(Shape(delay, 1 - 1 / span, False) for delay, span in ((1, 2), (1, 5), (1, 20), (1, 100))),
    *(Shape(delay, 1 - 1 / delay, False) for delay in (4, 8, 16, 32)),
)
LONGEST_DELAY = 32  # of an effect that comes at one exact lag
# Deviations of the normal priors on weights. A certain effect takes a weight of about 10, while
# the other terms only correct the hidden states, and should not replace them for a small gain.
EDGE_SPREAD, CORRECTION_SPREAD = 5.0, 1.0
SHORTLIST = 12, 24  # the fewest and most sources that are tested in full for a target, for speed
SHARED_WINDOWS = (1, 7, 31, 151)  # steps around an event in which to look for a shared cause
# A pair is in order if one sensor comes first at least this many times as often as not. A cause
# that moves both at once gives even odds.
CLEAR_ORDER = 10
# Switching over the last 10 steps is set against the last 1,000, and one switch in 100 is quiet.
ACTIVITY = 0.9, 0.999, 0.01

# --- Long silences ---

# Thinning gives up predictions from hidden states, so it is used only where it saves much.
NEVER_THINNED, LEAST_THINNING = 2**18, 4  # steps, and a factor
# A stratum lasts this share of the time since the last change: the least that fits the floor.
STRATUM_SHARES, SAMPLE_FLOOR = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1), 2**17

# --- Rhythms ---

MOST_RHYTHMS = 32  # that are found without being declared, for speed
HARMONICS = 8  # of a declared period; they resolve a day to an hour and a half
FEWEST_CYCLES = 4  # a slower rhythm cannot be told from a drift
SPECTRUM_CELLS = 2**18  # a thinned recording is pooled into this many to look for lines
DATED_LOG_ODDS = 7.0  # that dated rows keep the phases of the fit; undated ones do at even odds
NOISE_BAND = 101  # frequencies whose median is the noise under a line, to within 15%

# --- Drifts under a hidden network ---

# They are measured between cells of steps that lie some 100 to 250 steps apart. By then, a mode
# that keeps 95% in each step has faded to under 1%.
DRIFT_CELL, DRIFT_LAGS = 32, (3, 4, 5, 6, 7, 8)

# --- Screening ---

FEWEST_SWITCHES = 10  # five events cannot show an edge
DUPLICATE_CORRELATION = 0.98  # above it, too few events differ to tell which sensor is the cause
# Spells are faults if they are at most one in 20, and 4 times as long as all others. If spells are
# geometric, the chance of that is below 0.1%.
FAULTY_SHARE, FAULTY_GAP = 0.05, 4

# --- Prediction ---

# A sensor that sticks would otherwise be mispredicted for as long as it stays so. These chances
# charge it 14 nats and then 0.01 a step, and leave sensors stuck for 0.01% of a sample.
STICKING = Sticking(onset=1e-6, release=0.01)
FULL_COVARIANCE_UP_TO = 12  # sensors; there, the two filters cost about the same
FORECAST_PATHS = 256  # a power of two; a probability's standard error is at most 0.03
COIN_VARIANCE = 2.9  # of the normal distribution that is closest to the logistic

# --- Causes and gaps ---

CAUSE_LAGS = 100  # steps, by which an edge's slowest shape has faded to under 1%
MOST_CAUSES = 10  # events of one source that are listed
LEAST_SHARE = 0.001  # of a cause that is listed

# --- The report ---

HELD_OUT_SHARE = 0.25
LEAST_MISFIT = 1.5  # of a count to its prediction; in a long log, even a slight one is significant

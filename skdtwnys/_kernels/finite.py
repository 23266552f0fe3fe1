"""A finiteness check that allocates nothing and costs less to call than numpy's."""

import numpy as np

from skdtwnys._jit import jit


@jit(_nrt=False)
def all_finite(values: np.ndarray) -> bool:
    finite = True
    for at in range(len(values)):
        finite &= values[at] - values[at] == 0
    return finite

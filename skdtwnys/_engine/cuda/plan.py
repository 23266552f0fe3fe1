"""How a piece of work is spread over a GPU's threads."""

from typing import NamedTuple

from skdtwnys._engine.cuda.pieces import Piece
from skdtwnys._engine.packed import lengths
from skdtwnys._kernels.band import band
from skdtwnys._kernels.cuda.warp import WARP
from skdtwnys._kernels.cuda.wavefront import patch_shape
from skdtwnys._kernels.layout import Window

_LONGEST = 2**30  # the kernel counts columns in 32 bits
_BUSY_THREADS = 2**16  # about as many as a large card runs at once
_MOST_BLOCKS = 2**15  # beyond which each block takes several turns
_TEAM_SIZES = (1, 2, 4, 8, 16, 32)


class Plan(NamedTuple):
    lanes: int  # in the team that computes one pair
    borders: tuple[int, int, int]  # the shape: (blocks, patches, a patch's width for each team)


def plan(piece: Piece, window: Window, room: float) -> Plan:
    """The team size that should take the fewest steps, with borders of about `room` bytes at most.

    A small team follows a narrow band closely, and wastes little on a short series. A large one
    seldom needs a border, and keeps the card busy when pairs are few.
    """
    queries, collection, lists, out = piece
    heights, widths = lengths(collection, lists.candidates), lengths(queries, lists.rows)
    n, m, tallest, widest = map(int, (heights.mean(), widths.mean(), heights.max(), widths.max()))
    if max(tallest, widest) > _LONGEST:
        raise ValueError(
            f"device='cuda' takes series of up to {_LONGEST:,} steps; got {max(tallest, widest):,}."
        )
    low, high = band(n, m, window)
    strip, patch = patch_shape(out.dtype, collection.channels)

    def option(lanes: int) -> tuple[float, Plan]:
        teams, rows = WARP // lanes, lanes * strip
        patches = -(-widest // patch) if tallest > rows else 1
        affordable = max(1, room / (patches * patch * teams * out.itemsize))
        blocks = int(min(-(-out.size // teams), _MOST_BLOCKS, affordable))
        turns = max(1, out.size / (teams * min(blocks, _BUSY_THREADS / WARP)))
        passes = -(-n // rows)
        steps = passes * (min(m, rows + high - low) + patch * (lanes - 1))
        border_traffic = 1 + (passes > 1) / lanes
        return turns * steps * border_traffic, Plan(lanes, (blocks, patches, teams * patch))

    return min(map(option, _TEAM_SIZES))[1]

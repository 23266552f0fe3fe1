"""Find a pattern inside long recordings."""

from skdtwnys.subsequence._find import find_matches
from skdtwnys.subsequence._matches import Matches

__all__ = ["Matches", "find_matches"]

"""What the chapter shows of the screen's insides, which are not part of promptlib's interface."""

from promptbook.search_steps import guess_and_count
from promptlib.search.step import SHORTLIST

__all__ = ["SHORTLIST", "guess_and_count"]

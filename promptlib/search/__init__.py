"""Search for prompts. Read `algorithm1.py` first: every other file is a part that plugs into it.

algorithm1.py       the talk's Algorithm 1
greedy.py           `greedy_search`, which picks the parts and records the steps in run.py
candidates.py       one prompt with each word appended, encoded
margins.py          training errors when only one class's prompt changes
counting.py         which words get their errors counted: all, or those that pass screen.py
objective.py        which word wins: the fewest errors, or the lowest bound
paired.py           the same for the paired bound, which tells two kinds of mistake apart
refine.py           `refine_prompts`: the same turns, with edits.py and smoothing.py
"""

from promptlib.search.greedy import greedy_search
from promptlib.search.refine import refine_prompts
from promptlib.search.run import SearchRun

__all__ = ["SearchRun", "greedy_search", "refine_prompts"]

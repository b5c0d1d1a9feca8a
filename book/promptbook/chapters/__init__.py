"""One folder per chapter, which holds what its notebook imports.

`exercises.py` checks the reader's answers, so reading it gives them away. The other modules are
the chapter's experiments. A parameter is written in the notebook, unless a module needs it too.
"""

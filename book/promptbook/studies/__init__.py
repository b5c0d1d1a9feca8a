"""The searches that take too long for a chapter, one module a chapter.

Each module has `record_all(model_name)`, which book/experiments/searches.ipynb calls.
"""

"""The exercises' checkers, one module a chapter. Reading them gives the answers away."""

"""Chapter 5, “A language model as the prior”."""

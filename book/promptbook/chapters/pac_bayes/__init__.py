"""Chapter 2, “From one coin to PAC-Bayes”."""

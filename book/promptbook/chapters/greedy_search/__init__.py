"""Chapter 7, “Greedy search”."""

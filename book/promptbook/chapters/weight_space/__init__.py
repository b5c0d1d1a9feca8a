"""Chapter 3, “A bound in weight space”."""

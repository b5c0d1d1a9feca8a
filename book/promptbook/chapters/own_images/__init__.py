"""Chapter 13, “Your own images”."""

"""Chapter 1, “Classifying with language”."""

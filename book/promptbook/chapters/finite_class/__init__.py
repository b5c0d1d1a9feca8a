"""Chapter 4, “Counting prompts”."""

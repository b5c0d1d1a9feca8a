"""Chapter 6, “Prompts that people write”."""

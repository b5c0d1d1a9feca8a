"""Chapter 12, “The tightest certificate”."""

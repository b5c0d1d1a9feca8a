"""Chapter 9, “Choosing by the bound”."""

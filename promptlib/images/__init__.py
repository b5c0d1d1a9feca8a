"""From files and data sets to labelled pixels."""

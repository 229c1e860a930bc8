"""Tables in files and data frames, format by format."""

"""`run`: a search that takes its own measurements, by calling a function or a program."""

"""Designs on a space, by moving one run or one block at a time: ranges, split plots and least aliasing."""

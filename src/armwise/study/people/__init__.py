"""Recruiting, assigning, recording and withdrawing people."""

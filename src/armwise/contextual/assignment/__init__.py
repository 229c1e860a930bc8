"""Whom to enrol, and which arm each person gets."""

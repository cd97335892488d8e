"""Optimal learning: what to try next, why, and when to stop."""

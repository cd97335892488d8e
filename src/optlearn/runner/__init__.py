"""Drives a user's simulator from a study. It holds no mathematics.

Import from the modules themselves: worker processes load this package, and must start quickly.
"""

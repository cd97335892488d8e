"""Compiled building blocks that know nothing of beliefs or studies."""

"""Rules that choose the next alternative from a belief."""

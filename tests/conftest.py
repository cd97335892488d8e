from hypothesis import settings

# Seeded, and with no deadline, since a first call may compile.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

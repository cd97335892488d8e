"""An append-only log with a definition at its head: in memory, in a database, or as JSON.

Import from the modules themselves; only `database` loads SQLAlchemy, and only `schema` loads Pydantic.
"""

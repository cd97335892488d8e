"""The page and the JSON API: thin callers of the study. Needs the `web` extra."""

from optlearn.web.app import create_app

__all__ = ["create_app"]

import pytest


@pytest.fixture
def location(tmp_path):
    """Somewhere to create one study."""
    return str(tmp_path / "my study #1?.db")

import pytest


@pytest.fixture
def write(tmp_path):
    """Save text exactly as given, and return its path."""

    def write(text, name="log.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write

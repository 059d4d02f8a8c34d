import pytest


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes exactly as given, and returns the path."""

    def write(content, name="data.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """One path for all the examples of a property-based test."""
    return tmp_path_factory.mktemp("properties") / "data"

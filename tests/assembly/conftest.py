import pytest

from support.reads import Sequencer, assemble


@pytest.fixture
def sequencer(tmp_path):
    return Sequencer(tmp_path, seed=7)


@pytest.fixture
def assembled(tmp_path):
    """Assemble libraries in this process."""
    return lambda *libraries, **settings: assemble(libraries, tmp_path / "out", **settings)

import pytest


@pytest.fixture(scope="session")
def rival(tmp_path_factory):
    from tests.versions import rivals

    return rivals.train_rival(tmp_path_factory.mktemp("rival"))

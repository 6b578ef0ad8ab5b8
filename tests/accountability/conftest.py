import pytest


@pytest.fixture(scope="session")
def clinic_model(tmp_path_factory):
    """A model with parties, whose costs make some claims worth investigating."""
    from tests.history import clinic

    spec = clinic.spec().replace("investigation = 1000000", "investigation = 150")
    return clinic.train(tmp_path_factory.mktemp("clinic"), clinic.table(), spec)


@pytest.fixture
def clinic_site(empty_site, clinic_model):
    empty_site.install(clinic_model)
    return empty_site

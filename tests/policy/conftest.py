import pytest

from tests.support.servers import body


@pytest.fixture
def patch(api):
    return lambda **edit: body(api.patch("/policy", json=edit))

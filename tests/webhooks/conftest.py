from contextlib import ExitStack

import pytest


@pytest.fixture
def listen():
    """Starts a receiver on loopback and makes it one of a site's webhooks."""
    from tests.webhooks.receiver import Receiver

    with ExitStack() as stack:
        yield lambda site, *events, **options: stack.enter_context(Receiver()).join(site, *events, **options)

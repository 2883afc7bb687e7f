import pytest

from tests.model.world.world import World


@pytest.fixture
def world():
    with World(3) as world:
        yield world


def pytest_collection_modifyitems(items):
    """The orders take minutes each. Begun last, they would leave a core idle."""
    items.sort(key=lambda item: item.path.name != "test_orders.py")

import pytest

from polynb import Program
from tests.simulation.shop import POLICY, SHOP


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "shop.poly").write_text(SHOP)
    (folder / "shop.policy.poly").write_text(POLICY)
    return Program.from_path(folder / "shop.poly")


@pytest.fixture
def sim(shop):
    return shop.simulate()

import sys

from hypothesis import settings

from tests.support.programs import collections_path

sys.path.insert(0, str(collections_path()))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--each-playbook", action="store_true", help="fail unless the scenarios run each public playbook")

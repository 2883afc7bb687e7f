import sys

from hypothesis import settings

from tests.support.programs import collections_path

sys.path.insert(0, str(collections_path()))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

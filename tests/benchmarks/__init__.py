import sys

from tests.support.programs import collections_path

sys.path.insert(0, str(collections_path()))  # The model imports the collection.

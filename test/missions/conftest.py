from contextlib import ExitStack

import pytest
from mission_rig import Rig


@pytest.fixture
def rig():
    """Makes rigs, and closes them."""
    with ExitStack() as stack:

        def make(*arguments, kind=Rig, **options):
            made = kind(*arguments, **options)
            stack.callback(made.close)
            return made

        yield make

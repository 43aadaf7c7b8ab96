import gc
import weakref

from layerwise.common.imports import uncollected


class Cycle:
    def __init__(self):
        self.itself = self


def test_garbage_stays_young_when_nothing_is_imported():
    gc.collect()
    garbage = weakref.ref(Cycle())
    with uncollected():
        assert not gc.isenabled()
    gc.collect(1)
    assert gc.isenabled()
    assert garbage() is None

import threading
from contextlib import closing

from index.cores import Cores


def test_only_a_search_that_finds_a_core_idle_gets_a_second():
    with closing(Cores(2)) as cores:
        with cores.searching() as first, cores.searching() as second:
            assert first(threading.get_ident)() != threading.get_ident()
            assert second(threading.get_ident)() == threading.get_ident()
        with cores.searching() as later:
            assert later(threading.get_ident)() != threading.get_ident()


def test_a_search_that_ends_early_leaves_no_work_waiting():
    released, done = threading.Event(), []
    with closing(Cores(2)) as cores:
        with cores.searching() as aside:
            aside(released.wait)
            aside(lambda: done.append(1))
        released.set()
    assert not done

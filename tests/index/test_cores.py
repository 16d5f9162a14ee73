import threading
from contextlib import closing

from index.cores import Cores


def begins_unasked(aside, seconds):
    begun = threading.Event()
    aside(begun.set)
    return begun.wait(seconds)


def test_only_a_search_that_finds_a_core_idle_gets_a_second():
    with closing(Cores(2)) as cores:
        with cores.searching() as first, cores.searching() as second:
            assert begins_unasked(first, 30)
            assert not begins_unasked(second, 0.05)
            assert second(threading.get_ident)() == threading.get_ident()
        with cores.searching() as later:
            assert begins_unasked(later, 30)


def test_a_search_does_its_own_work_sooner_than_wait_behind_another():
    released = threading.Event()
    with closing(Cores(2)) as cores, cores.searching() as aside:
        aside(released.wait)
        assert aside(threading.get_ident)() == threading.get_ident()
        released.set()


def test_a_search_that_ends_early_leaves_no_work_waiting():
    released, done = threading.Event(), []
    with closing(Cores(2)) as cores:
        with cores.searching() as aside:
            aside(released.wait)
            aside(lambda: done.append(1))
        released.set()
    assert not done

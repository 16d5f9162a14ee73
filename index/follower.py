"""How a replica keeps up in the background, and how a search waits for the change that it must see."""

import logging
import shutil
import threading
import time
from concurrent.futures import CancelledError
from contextlib import suppress

from citewell.errors import CitewellError, Unavailable
from index.folder import IndexFolder
from index.heap import release_freed_memory
from index.replica import Replica, Surroundings, View
from index.sources import Source

log = logging.getLogger(__name__)

# Longer than the gaps in a stream of uploads, so that the keyword writer stays open through one.
REST_SECONDS = 3.0
# Under endless change, the most work that a crash can undo.
SAVE_SECONDS = 60.0
TEND_SECONDS = 0.25
# Longer than it takes to follow an upload or to load a small snapshot. Work that outlasts it is a build.
CATCH_UP_SECONDS = 3.0
# Only a first build of several hundred thousand chunks takes longer.
WAIT_SECONDS = 60.0


class Follower:
    """Owns one replica, and a thread that lives for as long as there is work to do on it."""

    def __init__(self, source: Source, folder: IndexFolder, around: Surroundings) -> None:
        self.used_at = time.monotonic()
        self.view: View | None = None
        self._source, self._folder, self._around = source, folder, around
        self._replica: Replica | None = None
        self._state = threading.Condition()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._error: CitewellError | None = None
        self._wanted = 0
        self._working_since: float | None = None
        self._asked = self._unloading = False
        self._saved_at = time.monotonic()

    def view_at(self, change: int) -> View:
        """The indexes with every change up to this one. All may wait for a catch-up, and few for a build."""
        now = self.used_at = time.monotonic()
        with self._state:
            view = self._await(change, (self._working_since or now) + CATCH_UP_SECONDS)
            if view is None and self._around.seats.acquire(blocking=False):
                try:
                    view = self._await(change, now + WAIT_SECONDS)
                finally:
                    self._around.seats.release()
        if view is None:
            raise Unavailable(
                f"The index of {self._source.name!r} is being built. Try again shortly.",
                code="index_building",
            )
        return view

    def follow(self, change: int) -> None:
        """Start catching up to this change, and don't wait. Once unloaded, only a search brings it back."""
        with self._state:
            self._wanted = max(self._wanted, change)
            if not self._unloading:
                self._wake()

    def check_folder(self) -> None:
        replica = self._replica
        if replica and not replica.intact:
            self.follow(0)

    def unload(self) -> None:
        """Save the replica and free its memory. The next search loads it again."""
        with self._state:
            self._unloading = True
            self._wake()

    def stop(self) -> None:
        with self._state:
            self._stop.set()
            self._state.notify_all()

    def join(self) -> None:
        if thread := self._thread:
            thread.join()

    def _await(self, change: int, deadline: float) -> View | None:
        earlier = self._error
        while True:
            if self.view is not None and self.view.change >= change:
                return self.view
            if self._error is not None and self._error is not earlier:
                raise type(self._error)(self._error.message, code=self._error.code)
            if self._stop.is_set():
                return None
            self._unloading = False
            self.follow(change)
            if (left := deadline - time.monotonic()) <= 0:
                return None
            self._state.wait(left)

    def _wake(self) -> None:
        if self._thread is None and not self._stop.is_set():
            self._thread = threading.Thread(
                target=self._run, name=f"index-{self._source.generation.id}", daemon=True
            )
            self._thread.start()
        if not self._asked:
            self._asked = True
            self._state.notify_all()

    def _run(self) -> None:
        while True:
            with self._state:
                replica = self._replica
                busy = replica is not None and (replica.loading or replica.rebuilding)
                pause = TEND_SECONDS if busy else REST_SECONDS
                self._state.wait_for(lambda: self._asked or self._stop.is_set(), pause)
                leaving = self._stop.is_set() or self._unloading
                working, self._asked = (self._asked or busy) and not leaving, False
            if working:
                self._working_since = time.monotonic()
                self._work()
                self._working_since = None
            elif self._rest():
                return

    def _rest(self) -> bool:
        """Write a snapshot and let the writer go. True if the thread can then end."""
        if self._replica:
            self._replica.save()
            # A failure here, such as the folder being deleted, is met again and mended by the next write.
            with suppress(ValueError):
                self._replica.rest()
            release_freed_memory()
        with self._state:
            if self._unloading or self._stop.is_set():
                self._discard()
                self.view = None
            elif self._asked:
                return False
            self._thread, self._asked = None, False
            self._state.notify_all()
            return True

    def _work(self) -> None:
        for last_try in (False, True):
            try:
                self._step()
            except CancelledError:
                self._discard()
            except CitewellError as error:
                self._fail(error)
            except BaseException as error:  # A panic in tantivy is not an Exception.
                log.warning("The index of %r is unusable, and will be rebuilt: %r", self._source.name, error)
                self._discard()
                with suppress(OSError):
                    shutil.rmtree(self._folder.path() / self._source.key)
                if not last_try:
                    continue
                message = f"The index of {self._source.name!r} cannot be built: {error}"
                self._fail(Unavailable(message, code="index_failed"))
            return

    def _step(self) -> None:
        if self._replica and not self._replica.intact:
            self._discard()
        opening = self._replica is None
        replica = self._replica = self._replica or Replica(
            self._source, self._folder.path() / self._source.key, self._around, self._stop
        )
        if opening or self.view is None or self.view.change < self._wanted:
            replica.catch_up()
        replica.fetch_vectors()
        self._publish(replica.view())
        if replica.tend():
            replica.fetch_vectors()
            self._publish(replica.view())
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            replica.save()
            self._saved_at = time.monotonic()

    def _publish(self, view: View) -> None:
        with self._state:
            self.view = view
            self._state.notify_all()

    def _discard(self) -> None:
        """Forget a replica that may be halfway through a change. The view that is out stays valid."""
        replica, self._replica = self._replica, None
        if replica:
            replica.abandon()
            with suppress(ValueError):
                replica.rest()

    def _fail(self, error: CitewellError) -> None:
        self._discard()
        with self._state:
            self._error = error
            self._state.notify_all()

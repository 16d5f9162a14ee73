"""How often one key may call."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable

# The least recently seen are forgotten past this many, which only gives them a full allowance again.
MAX_TRACKED = 100_000


class RateLimit:
    """A token bucket for each name, which holds a minute's allowance and refills evenly."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.per_minute = per_minute
        self._clock = clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def wait(self, name: str) -> float:
        """Spend one request and return 0, or return the seconds until one can be spent."""
        with self._lock:
            now = self._clock()
            tokens, then = self._buckets.pop(name, (self.per_minute, now))
            tokens = min(self.per_minute, tokens + (now - then) * self.per_minute / 60)
            self._buckets[name] = (tokens - 1 if tokens >= 1 else tokens, now)
            if len(self._buckets) > MAX_TRACKED:
                self._buckets.popitem(last=False)
        return max(0, (1 - tokens) * 60 / self.per_minute)

"""How is a private Valkey run?"""

from dataclasses import dataclass
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from citewell import programs
from citewell.errors import Invalid, Unavailable
from citewell.settings.stack import StackSettings
from cli.stack.home import Home, secret, write_private
from cli.stack.supervisor import Service, free_port


@dataclass(frozen=True)
class Valkey:
    """A home's broker: on loopback, behind a password. It saves nothing, as Postgres holds every job."""

    bin: Path
    config: Path
    url: str

    def service(self) -> Service:
        return Service("valkey", [self.bin / "valkey-server", self.config], {"LC_ALL": "C"}, self._answers)

    def _answers(self) -> bool:
        try:
            check_broker(self.url)
        except Unavailable:
            return False
        return True


def check_broker(url: str) -> str:
    """Describe a broker, or say why Citewell cannot use it."""
    try:
        with redis.Redis.from_url(url, socket_timeout=5, retry=Retry(NoBackoff(), 0)) as client:
            client.ping()
    except ValueError:
        raise Invalid("CITEWELL_BROKER_URL is not a redis:// URL.", code="invalid_setting") from None
    except redis.RedisError as error:
        raise Unavailable(f"Cannot use the broker: {error}") from None
    return "answers"


def prepare_valkey(settings: StackSettings) -> Valkey:
    home = Home(settings.home)
    programs_bin = programs.VALKEY.bin(settings)
    port, password = free_port(), secret(home.password)
    # In a file, because anyone can read a command line.
    config = home.run / "valkey.conf"
    write_private(config, f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n')
    return Valkey(programs_bin, config, f"redis://:{password}@127.0.0.1:{port}/0")

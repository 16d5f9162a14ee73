import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from citewell.errors import NotFound, Unavailable, Unreadable
from citewell.settings.parsing import ParsingSettings
from evals.pdfs import report
from ingest.sandbox import Parser
from tests.ingest.files import picture, read, saved

SCAN = saved(picture("Hello"), "PNG")


def no_tesseract():
    raise Unavailable("The download failed.")


def children():
    return [child for child in psutil.Process().children() if "ingest.child" in child.cmdline()]


def sandbox(tesseract=no_tesseract, **limits):
    return closing(Parser(ParsingSettings(**limits), tesseract))


def code_of(parser, name, content):
    with pytest.raises(Unreadable) as caught:
        parser.parse(name, content)
    return caught.value.code


def test_one_child_serves_file_after_file_and_sees_no_secrets(monkeypatch):
    monkeypatch.setenv("CITEWELL_ADMIN_KEY", "secret")
    with sandbox() as parser:
        assert not children()
        assert parser.parse("a.pdf", report(2)) == read("a.pdf", report(2))
        (child,) = children()
        assert "CITEWELL_ADMIN_KEY" not in child.environ()
        assert code_of(parser, "a.pdf", b"%PDF-") == "damaged"
        assert code_of(parser, "a.png", SCAN) == "ocr_failed"
        assert parser.page_image("a.pdf", report(2), 2).startswith(b"\x89PNG")
        with pytest.raises(NotFound):
            parser.page_image("a.pdf", report(2), 3)
        assert children() == [child]
    assert not children()


def test_threads_each_get_their_own_file():
    with sandbox() as parser, ThreadPoolExecutor(3) as pool:
        parsed = pool.map(lambda at: parser.parse("a.txt", f"File {at}.".encode()), range(30))
        assert [one.text for one in parsed] == [f"File {at}." for at in range(30)]


def test_a_crash_costs_one_document():
    def crash():
        children()[0].send_signal(signal.SIGSEGV)
        no_tesseract()

    with sandbox(crash) as parser:
        assert code_of(parser, "a.png", SCAN) == "crashed"
        assert parser.parse("a.txt", b"Next.").text == "Next."


def test_a_shutdown_is_not_blamed_on_the_file():
    def shut_down():
        parser.close()
        no_tesseract()

    with sandbox(shut_down) as parser, pytest.raises(Unavailable):
        parser.parse("a.png", SCAN)


def test_a_hang_is_ended_with_the_program_that_hung(tmp_path):
    program = tmp_path / "tesseract"
    program.write_text(f"#!/bin/sh\necho $$ > {tmp_path}/pid\nexec sleep 600\n")
    program.chmod(0o755)
    with sandbox(lambda: program, parse_seconds=5) as parser:
        assert code_of(parser, "a.png", SCAN) == "timeout"
        pid = int((tmp_path / "pid").read_text())
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        assert parser.parse("a.txt", b"Next.").text == "Next."


def test_a_file_that_takes_too_much_memory_costs_only_itself():
    with sandbox(parse_memory_mb=150) as parser:
        assert code_of(parser, "a.json", b"[" + b"[]," * 5_000_000 + b"1]") == "out_of_memory"
        assert parser.parse("a.txt", b"Next.").text == "Next."

"""Real servers in processes of their own, on free loopback ports."""

import re
import subprocess
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support import IPMVIZ


def with_path(url, path):
    """`path`, which may have a query, under an address that may have a token."""
    root, _, token = url.partition("?")
    return root + path + (("&" if "?" in path else "?") + token if token else "")


@dataclass
class Server:
    url: str  # as it was printed, with the token

    def get(self, path):
        address = with_path(self.url, path)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=60) as answer:
            return answer.read()


@contextmanager
def running(words, **options):
    with subprocess.Popen([*map(str, words)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()


@contextmanager
def serving(*words, program=(*IPMVIZ, "serve"), **options):
    with running([*program, "--port", "0", "--no-browser", *words], stdout=subprocess.PIPE, **options) as process:
        line = next(line for line in process.stdout if "serving" in line)
        yield Server(re.search(r"http://\S+", line)[0])

"""Real servers in processes of their own, on free loopback ports."""

import re
import subprocess
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support import IPMVIZ


@dataclass
class Server:
    url: str

    def get(self, path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url + path, timeout=60) as answer:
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

"""Talks to an interactive client program."""

import re
import subprocess
import threading
from collections.abc import Sequence
from types import TracebackType

from ensemble import PATIENCE, QUICK_JVM


class Console:
    def __init__(self, command: Sequence[str]) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self.unread = ""
        self.ended = False
        self.news = threading.Condition()
        threading.Thread(target=self._listen, daemon=True).start()

    def __enter__(self) -> "Console":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.process.kill()
        self.process.wait()

    def _listen(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            with self.news:
                self.unread += line
                self.news.notify()
        with self.news:
            self.ended = True
            self.news.notify()

    def expect(self, *patterns: str) -> str:
        """Waits until the new output has every pattern, in any order, and returns it up to the last."""

        def matches() -> list[re.Match[str]]:
            return [found for pattern in patterns if (found := re.search(pattern, self.unread, re.MULTILINE))]

        with self.news:
            self.news.wait_for(lambda: self.ended or len(matches()) == len(patterns), PATIENCE)
            assert len(matches()) == len(patterns), f"expected {patterns} in:\n{self.unread}"
            end = max(found.end() for found in matches())
            read, self.unread = self.unread[:end], self.unread[end:]
            return read

    def send(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()

    def ask(self, line: str, *patterns: str) -> str:
        self.send(line)
        return self.expect(*patterns)


def java(*arguments: str) -> Console:
    return Console(["java", *QUICK_JVM, *arguments])


def zk_cli(addresses: str, *flags: str) -> Console:
    return java(*flags, "org.apache.zookeeper.ZooKeeperMain", "-server", addresses)

"""The peer. One thread takes its events, and another calls the daemons, so that those may use it too."""

from __future__ import annotations

import atexit
import itertools
import logging
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

from ._frame import Frame
from ._native import Session

log = logging.getLogger("orbi")

# Changes that may wait for a slow daemon. More are dropped, with a warning.
MOST_CHANGES = 65_536

Path = str | os.PathLike[str]


class Error(Exception):
    """The peer cannot start, has ended, or could not deliver or save."""


class GoalError(Error):
    """An error in Goal. `file`, `line` and `column` give its place, as far as it has one."""

    def __init__(self, text: str) -> None:
        super().__init__(text.removeprefix("error: "))
        place = re.search(r"^ *--> (.*?):(\d+)(?::(\d+))?$", text, re.MULTILINE)
        self.file: str | None = place[1] if place else None
        self.line: int | None = int(place[2]) if place else None
        self.column: int | None = int(place[3]) if place and place[3] else None


def join(
    world: str | None = None,
    name: str | None = None,
    data: Path | None = None,
    *,
    lan: bool = False,
    interface: str | None = None,
    key: Path | None = None,
    at: tuple[float, float] | None = None,
    fresh: bool = False,
) -> Peer:
    """Joins a world as `orbi join --headless` would with these flags."""
    place = at and f"{at[0]},{at[1]}"
    options = {"world": world, "name": name, "data": data, "interface": interface, "key": key, "at": place}
    arguments = [f"--{flag}={os.fspath(value)}" for flag, value in options.items() if value is not None]
    return Peer(arguments + ["--lan"] * lan + ["--fresh"] * fresh)


class Peer:
    """What `join` gives. Any thread may use it. Goal's `print` goes to `sys.stdout`, and all else to the logger "orbi"."""

    def __init__(self, arguments: list[str]) -> None:
        try:
            self._session = Session(arguments)
        except RuntimeError as error:
            raise Error(str(error).removeprefix("error: ")) from None
        self.closed = False
        self._tickets = itertools.count(1)
        self._awaited: dict[int, queue.SimpleQueue[tuple[str, Any]]] = {0: queue.SimpleQueue()}
        self._daemons: dict[int, Callable[[Any, Any], object]] = {}
        self._changes: queue.SimpleQueue[tuple[int, Any] | None] = queue.SimpleQueue()
        self._losses: list[str] = []
        self._threads = [threading.Thread(target=work, name="orbi", daemon=True) for work in (self._listen, self._react)]
        for thread in self._threads:
            thread.start()
        atexit.register(self.close)
        self._awaited[0].get()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(deliver=kind is not KeyboardInterrupt)

    @property
    def me(self) -> Frame:
        me: Frame = self._ask("value", "me", [])
        return me

    def find(self, name: str, timeout: float | None = 10) -> Frame:
        """The frame of that name, once this peer holds it. `TimeoutError` if that takes longer."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not isinstance(frame := self.call("prelude.find", name), Frame):
            if deadline is not None and time.monotonic() >= deadline:
                raise TimeoutError(f"no frame named {name!r} has come within {timeout} s")
            time.sleep(0.02)
        return frame

    def eval(self, text: str) -> Any:
        """Runs Goal as a typed line, and gives its value. Nothing else reads a string as source."""
        return self._ask("eval", text, [])

    def call(self, function: str, *args: object) -> Any:
        """Calls the function that a typed line would know by that name, such as "open-link"."""
        return self._ask("call", function, args)

    def close(self, deliver: bool = True) -> None:
        """Waits until all sends are delivered, saves, and leaves. It raises `Error` if one was lost."""
        if self.closed:
            return
        try:
            if deliver:
                self._ask("flush", "", [])
        finally:
            self.closed = True
            atexit.unregister(self.close)
            try:
                self._session.close()
            except RuntimeError as error:
                self._losses.append(str(error))
            for thread in self._threads:
                if thread is not threading.current_thread():
                    thread.join()
        if self._losses:
            raise Error("\n".join(self._losses))

    def _ask(self, verb: str, name: str, args: Sequence[object]) -> Any:
        ticket = next(self._tickets)
        answers = self._awaited[ticket] = queue.SimpleQueue()
        try:
            if not self.closed:
                self._session.request(ticket, verb, name, args)
            kind, value = ("ended", None) if self.closed else answers.get()
        except KeyboardInterrupt:
            self._session.request(next(self._tickets), "cancel", "", [ticket])
            raise
        finally:
            del self._awaited[ticket]
        if kind == "ended":
            raise Error("this peer has left the world")
        if kind == "fault":
            raise GoalError(str(value))
        return value

    def _watch(self, frame: Frame, slot: str, callback: Callable[[Any, Any], object]) -> int:
        ticket = next(self._tickets)
        self._daemons[ticket] = callback
        self._ask("watch", slot, [frame, ticket])
        return ticket

    def _unwatch(self, ticket: int) -> None:
        if self._daemons.pop(ticket, None) and not self.closed:
            self._ask("unwatch", "", [ticket])

    def _listen(self) -> None:
        is_behind = False
        while True:
            kind, ticket, value = self._session.next_event(lambda identity: Frame(self, identity))
            if kind == "ended":
                break
            if kind == "print":
                print(value)
            elif kind in ("notice", "error"):
                is_loss = re.match(r"(a send|\d+ sends) to ", value)
                self._losses += [value] if is_loss and len(self._losses) < 16 else []
                is_fault = kind == "error" or is_loss or re.match(r"at .*: error", value)
                log.log(logging.ERROR if is_fault else logging.INFO, "%s", value)
            elif ticket in self._daemons and self._changes.qsize() < MOST_CHANGES:
                self._changes.put((ticket, value))
            elif ticket in self._daemons and not is_behind:
                is_behind = True
                log.warning("the daemons are %d changes behind; some are dropped", MOST_CHANGES)
            elif answers := self._awaited.get(ticket):
                answers.put((kind, value))
        self.closed = True
        self._changes.put(None)
        for answers in list(self._awaited.values()):
            answers.put(("ended", None))

    def _react(self) -> None:
        while change := self._changes.get():
            try:
                if callback := self._daemons.get(change[0]):
                    callback(*change[1])
            except Exception:
                log.exception("a daemon has failed")

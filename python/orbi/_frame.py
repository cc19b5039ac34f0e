"""Frames, whose slots are attributes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._peer import Peer


class Frame:
    """A frame of the world. `frame.top_speed` is its slot `top-speed`; `frame["send"]` reaches any slot by its name."""

    __slots__ = ("_orbi_identity", "_peer")
    _orbi_identity: int | dict[str, int]
    _peer: Peer

    def __init__(self, peer: Peer, identity: int | dict[str, int]) -> None:
        object.__setattr__(self, "_peer", peer)
        object.__setattr__(self, "_orbi_identity", identity)

    def __getitem__(self, slot: str) -> Any:
        return self._peer._ask("get", slot, [self])

    def __setitem__(self, slot: str, value: object) -> None:
        self._peer._ask("set", slot, [self, value])

    def __getattr__(self, name: str) -> Any:
        return self[self._slot(name)]

    def __setattr__(self, name: str, value: object) -> None:
        self[self._slot(name)] = value

    def _slot(self, name: str) -> str:
        slots = [] if name.startswith("_") else self._peer.call("prelude.slots-of", self)
        for slot in name, name.replace("_", "-"):
            if slot in slots:
                return slot
        raise AttributeError(f"this frame has no slot {name!r}")

    def __dir__(self) -> list[str]:
        slots = self._peer.call("prelude.slots-of", self)
        return [*super().__dir__(), *(slot.replace("-", "_") for slot in slots)]

    def send(self, method: str, *args: object) -> None:
        """`. frame <- method(args)`, which everybody sees. It is delivered before the peer closes."""
        self._peer._ask("send", method, [self, *args])

    def call(self, method: str, *args: object) -> Any:
        """`frame <- method(args)`: a plain call on this peer, which gives its result."""
        return self._peer._ask("invoke", method, [self, *args])

    def watch(self, slot: str, callback: Callable[[Any, Any], object]) -> Daemon:
        """Calls `callback(old, now)` after each change to the slot, in order, on a thread of the peer's."""
        return Daemon(self._peer, self._peer._watch(self, slot, callback))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and other._orbi_identity == self._orbi_identity

    def __hash__(self) -> int:
        return hash(str(self._orbi_identity))

    def __repr__(self) -> str:
        return "<Frame>" if self._peer.closed else f"<Frame {self._peer.call('prelude.str', self)}>"


class Daemon:
    """What `Frame.watch` gives."""

    def __init__(self, peer: Peer, ticket: int) -> None:
        self._peer, self._ticket = peer, ticket

    def cancel(self) -> None:
        self._peer._unwatch(self._ticket)

"""A peer of a shared 3D world, in Python.

with orbi.join(world="class") as peer:
    anvil = peer.find("anvil")
    anvil.send("set-position", [1, 1, 1])
    print(anvil.pos)
"""

from ._frame import Daemon, Frame
from ._native import Code
from ._peer import Error, GoalError, Peer, join

__all__ = ["Code", "Daemon", "Error", "Frame", "GoalError", "Peer", "join"]

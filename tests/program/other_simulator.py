"""Another simulator, made of opendis: `send PORT` drives an entity, and `read HEX...` describes PDUs."""

import io
import math
import socket
import sys
from typing import Any

from opendis.DataOutputStream import DataOutputStream  # type: ignore[import-untyped]
from opendis.dis7 import DetonationPdu, EntityStatePdu  # type: ignore[import-untyped]
from opendis.PduFactory import createPdu  # type: ignore[import-untyped]
from opendis.RangeCoordinates import GPS  # type: ignore[import-untyped]


def send(port: int) -> None:
    """A lorry at 36.6 N 121.9 W drives east at 10 m/s, and is hit."""
    gps = GPS()
    state, hit = EntityStatePdu(), DetonationPdu()
    for entity in state.entityID, hit.targetEntityID:
        entity.siteID, entity.applicationID, entity.entityID = 17, 23, 42
    state.marking.setString("LORRY")
    state.entityAppearance, state.capabilities = 0, 0
    state.deadReckoningParameters.deadReckoningAlgorithm = 2
    lon = math.radians(-121.9)
    x, y, z, psi, theta, phi = gps.llarpy2ecef(math.radians(36.6), lon, 20, 0, 0, math.radians(90))
    for place in state.entityLocation, hit.location:
        place.x, place.y, place.z = x, y, z
    state.entityOrientation.psi, state.entityOrientation.theta, state.entityOrientation.phi = psi, theta, phi
    state.entityLinearVelocity.x, state.entityLinearVelocity.y = -10 * math.sin(lon), 10 * math.cos(lon)
    hit.detonationResult = 1
    state.pduType, hit.pduType = 1, 3
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
        for pdu in state, hit:
            data, pdu.pduStatus = io.BytesIO(), 0
            pdu.serialize(DataOutputStream(data))
            out.sendto(data.getvalue(), ("127.0.0.1", port))


def describe(pdu: Any) -> str:
    if not isinstance(pdu, EntityStatePdu):
        return f"{type(pdu).__name__} by {pdu.firingEntityID.entityID}"
    place = pdu.entityLocation
    lat, lon, alt = GPS().ecef2lla([place.x, place.y, place.z])
    return f"{pdu.marking.charactersString()} at {lat:.5f} {lon:.5f} {alt:.1f}"


if sys.argv[1] == "send":
    send(int(sys.argv[2]))
else:
    for line in sys.argv[2:]:
        print(describe(createPdu(bytes.fromhex(line))))

"""The network between sites: `wide_area.py COUNT SECONDS BITS_A_SECOND`, until its input ends.

It makes the adapters wan1, wan2 and so on. A packet for an address that ends in N comes out of wanN, that much later
and at that rate at most. Multicast goes nowhere.
"""

import fcntl
import heapq
import os
import select
import struct
import sys
import time

TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001

# Seconds of packets that may wait for a site's line, as in a router.
QUEUE = 0.2


def adapter(number: int) -> int:
    file = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(file, TUNSETIFF, struct.pack("16sH", f"wan{number}".encode(), TUN_WITHOUT_HEADER))
    return file


def carry(adapters: list[int], delay: float, rate: float) -> None:
    free_at = dict.fromkeys(adapters, 0.0)
    flying: list[tuple[float, int, bytes]] = []
    while True:
        pause = max(flying[0][0] - time.monotonic(), 0) if flying else None
        ready, _, _ = select.select([0, *adapters], [], [], pause)
        if 0 in ready:
            return
        now = time.monotonic()
        for source in ready:
            packet = os.read(source, 65536)
            is_for_a_site = packet[0] >> 4 == 4 and packet[16] < 224 and 1 <= packet[19] <= len(adapters)
            if is_for_a_site and free_at[source] < now + QUEUE:
                free_at[source] = max(free_at[source], now) + len(packet) * 8 / rate
                heapq.heappush(flying, (free_at[source] + delay, adapters[packet[19] - 1], packet))
        while flying and flying[0][0] <= now:
            _, destination, packet = heapq.heappop(flying)
            os.write(destination, packet)


made = [adapter(number + 1) for number in range(int(sys.argv[1]))]
print("ready", flush=True)
carry(made, float(sys.argv[2]), float(sys.argv[3]))

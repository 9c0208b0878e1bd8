#!/usr/bin/env python3
"""Sends a bug's messages to a {{if .Client}}client, whose server it plays: start this first{{else}}running server{{end}}.

usage: python3 THIS [HOST:PORT | PATH]
"""
from __future__ import annotations

import array
import fcntl
import glob
import ipaddress
import os
import socket
import sys
import termios
import time

PROGRAM_IS_CLIENT: bool = {{if .Client}}True{{else}}False{{end}}
NETWORK: str = "{{.Network}}"
ADDRESS: str = sys.argv[1] if len(sys.argv) > 1 else os.fsdecode({{literal .Address}})
MESSAGES: list[bytes] = [
{{- range .Messages}}
    {{literal .Data}},
{{- end}}
]
PAUSE: float = 0.25  # seconds of silence after which the next message goes
START_UP: float = 30  # seconds for which a server may not be listening yet
LONGEST_PAUSE: float = 130  # seconds for which a program on this machine may leave a message unread

KIND: int = {"udp": socket.SOCK_DGRAM, "unixgram": socket.SOCK_DGRAM, "unixpacket": socket.SOCK_SEQPACKET}.get(NETWORK, socket.SOCK_STREAM)


def resolve() -> tuple[int, str | tuple]:
    if NETWORK.startswith("unix"):
        return socket.AF_UNIX, "\0" + ADDRESS[1:] if ADDRESS.startswith("@") else os.path.expandvars(ADDRESS)
    host, _, port = ADDRESS.rpartition(":")
    family, _, _, _, address = socket.getaddrinfo(host.strip("[]"), port, type=KIND)[0]
    if family == socket.AF_INET6 and not address[3]:
        address = (*address[:3], 1)  # an address of one link is taken to be loopback's
    return family, address


def reach_group(link: socket.socket, address: tuple) -> None:
    """Lets a UDP socket broadcast. A multicast group is joined, on loopback only."""
    group = ipaddress.ip_address(address[0].partition("%")[0])
    link.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    if group.is_multicast and group.version == 4:
        link.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
        link.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group.packed + socket.inet_aton("127.0.0.1"))
    elif group.is_multicast:
        link.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_IF, address[3])
        link.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, group.packed + address[3].to_bytes(4, sys.byteorder))
    elif str(group) == "255.255.255.255":
        link.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


def listen() -> socket.socket:
    family, address = resolve()
    server = socket.socket(family, KIND)
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    if NETWORK == "udp":
        reach_group(server, address)
    server.bind(address)
    if KIND != socket.SOCK_DGRAM:
        server.listen()
    print("* waiting for the client on", ADDRESS, flush=True)
    return server


def sockets(network: str) -> list[list[str]]:
    return [line.split() for table in glob.glob(f"/proc/net/{network}") + glob.glob(f"/proc/net/{network}6") for line in open(table)]


def await_port(family: int, address: tuple) -> None:
    """Waits for a UDP server on this machine, since a datagram that comes before it is lost."""
    with socket.socket(family, KIND) as probe:
        try:
            probe.bind((address[0], 0, *address[2:]))
        except OSError:
            return  # it is another machine's address
    deadline = time.monotonic() + START_UP
    while time.monotonic() < deadline and not any(row[1][-4:] == f"{address[1]:04X}" for row in sockets("udp")):
        time.sleep(PAUSE)


def connect(server: socket.socket | None) -> socket.socket:
    if server and KIND != socket.SOCK_DGRAM:
        return server.accept()[0]
    if server:
        server.connect(server.recvfrom(65536, socket.MSG_PEEK)[1])
        return server
    family, address = resolve()
    link = socket.socket(family, KIND)
    if NETWORK == "unixgram":
        link.bind("")  # a name for replies to go to
    if NETWORK == "udp":
        await_port(family, address)
        reach_group(link, address)
    deadline = time.monotonic() + START_UP
    while True:
        try:
            link.connect(address)
            return link
        except (ConnectionRefusedError, FileNotFoundError):
            if time.monotonic() > deadline:
                raise
            time.sleep(PAUSE)


def is_unread(link: socket.socket) -> bool:
    """Tells whether a stream holds a message still, so that the next would join it."""
    if NETWORK == "unix":
        size = array.array("i", [0])
        fcntl.ioctl(link, termios.TIOCOUTQ, size)
        return size[0] > 0
    if NETWORK != "tcp":
        return False
    ends = [f"{link.getpeername()[1]:04X}", f"{link.getsockname()[1]:04X}"]
    return any([row[1][-4:], row[2][-4:]] == ends and int(row[4][-8:], 16) > 0 for row in sockets("tcp"))


def hear(link: socket.socket) -> bool:
    """Prints replies until there is a pause. Returns whether the connection is still open."""
    link.settimeout(PAUSE)
    limit = time.monotonic() + LONGEST_PAUSE
    try:
        for _ in range(1000):
            try:
                reply = link.recv(65536)
            except socket.timeout:
                if time.monotonic() < limit and is_unread(link):
                    continue
                break
            if not reply and KIND != socket.SOCK_DGRAM:
                return False
            print("<", reply)
    except ConnectionError:
        return False
    return True


def main(connected: list[socket.socket]) -> None:
    server = listen() if PROGRAM_IS_CLIENT else None
    link = connect(server)
    connected.append(link)
    for message in MESSAGES:
        if not hear(link):
            link.close()
            link = connect(server)
            hear(link)
        print(">", message)
        link.settimeout(None)
        link.sendall(message)
    if hear(link) and KIND != socket.SOCK_DGRAM:
        link.shutdown(socket.SHUT_WR)
        hear(link)


connected: list[socket.socket] = []
try:
    main(connected)
except (ConnectionError, FileNotFoundError) as error:
    if not connected:
        sys.exit(f"{ADDRESS}: {error}")
    print("* the program has gone")
except OSError as error:
    sys.exit(f"{ADDRESS}: {error}")

#!/usr/bin/env python3
"""Sends a bug's messages to a {{if .Client}}client, whose server it plays: start this first{{else}}running server{{end}}.

usage: python3 THIS [HOST:PORT | PATH]
"""
from __future__ import annotations

import os
import socket
import sys

PROGRAM_IS_CLIENT: bool = {{if .Client}}True{{else}}False{{end}}
NETWORK: str = "{{.Network}}"
ADDRESS: str = sys.argv[1] if len(sys.argv) > 1 else os.fsdecode({{literal .Address}})
MESSAGES: list[bytes] = [
{{- range .Messages}}
    {{literal .}},
{{- end}}
]
PAUSE: float = 0.25  # seconds of silence after which the next message goes

KIND: int = {"udp": socket.SOCK_DGRAM, "unixgram": socket.SOCK_DGRAM, "unixpacket": socket.SOCK_SEQPACKET}.get(NETWORK, socket.SOCK_STREAM)


def resolve() -> tuple[int, str | tuple]:
    if NETWORK.startswith("unix"):
        return socket.AF_UNIX, "\0" + ADDRESS[1:] if ADDRESS.startswith("@") else os.path.expandvars(ADDRESS)
    host, _, port = ADDRESS.rpartition(":")
    family, _, _, _, address = socket.getaddrinfo(host.strip("[]"), port, type=KIND)[0]
    return family, address


def listen() -> socket.socket:
    family, address = resolve()
    server = socket.socket(family, KIND)
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind(address)
    if KIND != socket.SOCK_DGRAM:
        server.listen()
    print("* waiting for the client on", ADDRESS, flush=True)
    return server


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
    link.connect(address)
    return link


def hear(link: socket.socket) -> bool:
    """Prints replies until there is a pause. Returns whether the connection is still open."""
    link.settimeout(PAUSE)
    try:
        for _ in range(1000):
            reply = link.recv(65536)
            if not reply and KIND != socket.SOCK_DGRAM:
                return False
            print("<", reply)
    except socket.timeout:
        pass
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

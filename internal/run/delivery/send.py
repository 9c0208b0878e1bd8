#!/usr/bin/env python3
"""Sends a bug's messages to a {{if .Client}}client, whose server it plays: start this first{{else if .BackEnds}}server, whose back end it also plays: start this first{{else}}running server{{end}}.

usage: python3 THIS [HOST:PORT | PATH]
{{- with .Socket.Starter}}
       python3 THIS --start [KEY=VALUE...] PROGRAM [ARGUMENT...]   also starts the server, as {{.}} would
{{- end}}
"""
from __future__ import annotations

import array
import contextlib
import fcntl
import glob
import ipaddress
import os
import re
import select
import signal
import socket
import struct
import sys
import tempfile
import termios
import threading
import time
from collections import namedtuple

# A connection other than the main one: "to" a socket of the program's, to the port that it has "opened" last, or as its "backend".
Name = namedtuple("Name", "role network address client source", defaults=[""])
# A value that an earlier reply has after the anchor. It takes the stand-in's place.
Ticket = namedtuple("Ticket", "stand_in anchor at_start skip size until back")
Message = namedtuple("Message", "data on tickets then seconds tls", defaults=[None, [], "", 0, False])

COMMAND: list[str] = sys.argv[2:] if sys.argv[1:2] == ["--start"] else []
GIVEN_ADDRESS: str = "" if COMMAND else "".join(sys.argv[1:2])
PROGRAM_IS_CLIENT: bool = {{if .Client}}True{{else}}False{{end}}
NETWORK: str = "{{.Network}}"
ADDRESS: str = GIVEN_ADDRESS or os.fsdecode({{literal .Address}})
MESSAGES: list[Message] = [
{{- range .Messages}}
    Message({{literal .Data}}{{arguments .}}),
{{- end}}
]
BACK_ENDS: list[Name] = [{{range .BackEnds}}{{name (backEndAt .)}},{{end}}]  # the server does not start without them
DESCRIPTORS: list[int] = [{{range .Socket.Descriptors}}{{.}},{{end}}]  # where a server that opens no socket is given one
IS_ON_DEMAND: bool = {{if .Socket.IsOnDemand}}True{{else}}False{{end}}  # it is started once a connection or a datagram has come
IS_ACCEPTED: bool = {{if .Socket.IsAccepted}}True{{else}}False{{end}}  # it is given that connection
DELAY: float = {{.Socket.RealDelay.Seconds}}  # seconds for which the server listens and is not ready
LONGEST_LOAD: float = 10  # seconds for which it may then be at work
PAUSE: float = 0.25  # seconds of silence after which the next message goes
START_UP: float = 30  # seconds for which a server may not be listening yet
LONGEST_PAUSE: float = 130  # seconds for which a program on this machine may leave a message unread
LONGEST_REPLY: int = {{.MaxReply}}  # bytes that a ticket can refer to
USES_TLS: bool = {{if .UsesTLS}}True{{else}}False{{end}}  # after the program's hello, after STARTTLS, and where a message says so
TLS_IS_IMPLICIT: bool = {{if .TLSImplicit}}True{{else}}False{{end}}  # also on each connection to ADDRESS
TLS_REQUESTS: bytes = {{literal .Requests}}  # how a text starts or, after *, any part of it
TLS_ACCEPTANCES: bytes = {{literal .Acceptances}}
TLS_PATIENCE: float = 10  # seconds for a handshake
IS_CLIENT_CERTIFICATE: bool = {{if .HasCertificate}}True{{else}}False{{end}}  # a server is shown this too
CERTIFICATE_AND_KEY: bytes = {{literal .Identity}}


def resolve(network: str, address: str) -> tuple[int, str | tuple]:
    if network.startswith("unix"):
        return socket.AF_UNIX, "\0" + address[1:] if address.startswith("@") else os.path.expandvars(address)
    host, _, port = address.rpartition(":")
    family, _, _, _, found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
    if family == socket.AF_INET6 and not found[3]:
        found = (*found[:3], 1)  # an address of one link is taken to be loopback's
    return family, found


def reach_group(end: socket.socket, address: tuple) -> None:
    """Lets a UDP socket broadcast. A multicast group is joined, on loopback only."""
    group = ipaddress.ip_address(address[0].partition("%")[0])
    end.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    if group.is_multicast and group.version == 4:
        end.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
        end.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group.packed + socket.inet_aton("127.0.0.1"))
    elif group.is_multicast:
        end.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_IF, address[3])
        end.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, group.packed + address[3].to_bytes(4, sys.byteorder))
    elif str(group) == "255.255.255.255":
        end.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


def sockets(network: str) -> list[list[str]]:
    return [line.split() for table in glob.glob(f"/proc/net/{network}") + glob.glob(f"/proc/net/{network}6") for line in open(table)]


def open_ports(network: str) -> dict[int, str]:
    """Gives the inode for each port on which this machine takes connections or datagrams."""
    return {int(row[1][-4:], 16): row[9] for row in sockets(network) if row[0] != "sl" and (network == "udp" or row[3] == "0A")}


def is_local(family: int, address: tuple) -> bool:
    with socket.socket(family, socket.SOCK_DGRAM) as probe, contextlib.suppress(OSError):
        probe.bind((address[0], 0, *address[2:]))
        return True
    return False


def take_address(family: int, address: tuple) -> bool:
    """Reports whether an address is ours. It is added to loopback only in a network that has nothing else, as reproduce.sh makes."""
    others = [row.split(":")[0].strip() for row in open("/proc/net/dev") if ":" in row] if os.path.exists("/proc/net/dev") else []
    ip = ipaddress.ip_address(address[0].partition("%")[0])
    if not is_local(family, address) and others == ["lo"] and not ip.is_multicast:
        body = struct.pack("BBBBIHH", family, ip.max_prefixlen, 2, 0, 1, 4 + len(ip.packed), 2) + ip.packed  # IFA_F_NODAD, lo, IFA_LOCAL
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as kernel:
            kernel.send(struct.pack("IHHII", 16 + len(body), 20, 0x401, 0, 0) + body)  # RTM_NEWADDR
    return is_local(family, address)


def holders(inode: str) -> dict[str, str]:
    """Gives the program of each process that has a socket."""
    found = {}
    for descriptor in glob.glob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if os.readlink(descriptor) == f"socket:[{inode}]":
                pid = descriptor.split("/")[2]
                found[pid] = os.readlink(f"/proc/{pid}/exe")
    return found


def programs_holding(inode: str) -> set[str]:
    return set(holders(inode).values())


def is_busy(pid: str) -> bool:
    """Tells whether a thread of a process runs, or one of its descendants'."""
    for thread in glob.glob(f"/proc/{pid}/task/*") if pid != str(os.getpid()) else []:
        with contextlib.suppress(OSError), open(thread + "/stat", "rb") as stat:
            if stat.read().rpartition(b")")[2].split()[0] in (b"R", b"D") or any(map(is_busy, open(thread + "/children").read().split())):
                return True
    return False


def server_inode(address: str | tuple) -> str:
    if isinstance(address, tuple):
        return open_ports(NETWORK).get(address[1], "")
    name = os.path.basename(address).replace("\0", "@")
    rows = (line.split(None, 7) for line in open("/proc/net/unix", errors="surrogateescape"))
    return next((row[6] for row in rows if len(row) == 8 and os.path.basename(row[7].rstrip("\n")) == name), "")


def await_readiness() -> None:
    """Lets a server on this machine finish its start-up, since it may accept before that."""
    family, address = main.address()
    if not os.path.exists("/proc/net/unix") or family != socket.AF_UNIX and not (address[1] and is_local(family, address)):
        return
    deadline = time.monotonic() + START_UP
    while not (inode := server_inode(address)) and time.monotonic() < deadline:
        time.sleep(PAUSE / 5)
    await_rest(inode)
    if DELAY:
        time.sleep(DELAY)
        await_rest(inode)


def await_rest(inode: str) -> None:
    worked = began = time.monotonic()
    while (now := time.monotonic()) < min(worked + PAUSE / 2, began + LONGEST_LOAD):
        worked = now if any(map(is_busy, holders(inode))) else worked
        time.sleep(PAUSE / 10)


def is_alike(word: bytes, model: bytes) -> bool:
    is_number = re.compile(rb"[0-9a-fA-F-]+").fullmatch
    if is_number(model):
        return bool(is_number(word))
    return 4 * abs(len(word) - len(model)) <= len(model) and min(word, default=0) >= 32


def value_of(ticket: Ticket) -> bytes | None:
    values = []
    for _, reply in replies:
        for at in range(1 if ticket.at_start else len(reply)):
            if reply.startswith(ticket.anchor, at):
                rest = reply[at + len(ticket.anchor) + ticket.skip:]
                value = rest[:ticket.size] if ticket.size else rest.partition(ticket.until)[0]
                if len(value) == ticket.size if ticket.size else is_alike(value, ticket.stand_in):
                    values.append(value)
    return values[-1 - ticket.back] if len(values) > ticket.back else None


def filled(message: Message) -> bytes:
    values = {ticket.stand_in: value for ticket in reversed(message.tickets) if (value := value_of(ticket))}
    pattern = b"|".join(re.escape(ticket.stand_in) for ticket in message.tickets if ticket.stand_in in values)
    return re.sub(pattern, lambda found: values[found[0]], message.data) if values else message.data


def is_listed(text: bytes, entries: bytes) -> bool:
    return any(entry[1:] in text.lower() if entry[:1] == b"*" else text.lower().startswith(entry) for entry in entries.split(b"|")[:-1])


class Session:
    """TLS on one connection. It takes any version, cipher and certificate."""

    def __init__(self, link: Link, is_server: bool) -> None:
        import ssl  # some builds of Python lack it
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if is_server else ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode, context.minimum_version = False, ssl.CERT_NONE, ssl.TLSVersion.MINIMUM_SUPPORTED
        context.options |= 4  # OP_LEGACY_SERVER_CONNECT
        context.set_ciphers("ALL:!aNULL:@SECLEVEL=0")
        if is_server or IS_CLIENT_CERTIFICATE:
            with tempfile.NamedTemporaryFile() as file:
                file.write(CERTIFICATE_AND_KEY)
                file.flush()
                context.load_cert_chain(file.name)
        self.ssl, self.link, self.incoming, self.outgoing, self.is_secure = ssl, link, ssl.MemoryBIO(), ssl.MemoryBIO(), False
        self.tls = context.wrap_bio(self.incoming, self.outgoing, is_server, None if is_server else "{{.ServerName}}")

    def open(self, data: bytes) -> bytes:
        """Goes on with the handshake, and returns the plain text in what the program has sent."""
        self.incoming.write(data)
        plain = b""
        try:
            if not self.is_secure:
                self.tls.do_handshake()
                self.is_secure = True
                print(f"*{self.link.label}", self.tls.version())
            while more := self.tls.read(65536):
                plain += more
            self.link.closed = True
        except self.ssl.SSLWantReadError:
            pass
        except self.ssl.SSLError as error:
            print(f"*{self.link.label}", error)
            self.link.closed = True
        self.flush()
        return plain

    def seal(self, data: bytes) -> bytes:
        self.tls.write(data)
        return self.outgoing.read()

    def end(self) -> None:
        with contextlib.suppress(OSError):  # it does not wait for the program's close_notify
            self.tls.unwrap()
        self.flush()

    def flush(self) -> None:
        with contextlib.suppress(OSError):  # receive finds that the program has gone
            self.link.end.sendall(self.outgoing.read())


class Link:
    """Our end of one connection. Bytes leave only by send, and arrive only by receive."""

    def __init__(self, name: Name | None) -> None:
        self.name = name
        self.label = f" [{' '.join(str(word) for word in (name.role, os.fsdecode(name.address), name.client > 1 and name.client, name.source) if word)}]" if name else ""
        self.network = name and name.network or NETWORK
        self.kind = {"udp": socket.SOCK_DGRAM, "unixgram": socket.SOCK_DGRAM, "unixpacket": socket.SOCK_SEQPACKET}.get(self.network, socket.SOCK_STREAM)
        self.stands_in = name.role == "backend" if name else PROGRAM_IS_CLIENT
        self.listener: socket.socket | None = None
        self.end: socket.socket | None = None
        self.peer: str | tuple | None = None  # where datagrams go
        self.closed = False  # by the program
        self.session: Session | None = None
        self.hello = b""  # the program's, until a message is due
        self.upgrade: bytes | None = None  # the reply to a STARTTLS

    def address(self) -> tuple[int, str | tuple]:
        name = self.name
        if not name or name.role == "to" and not name.address:
            return resolve(NETWORK, ADDRESS)
        host = "127.0.0.1" if NETWORK.startswith("unix") else ADDRESS.rpartition(":")[0]
        if name.role == "opened":
            return resolve(self.network, f"{host}:{self.newest_port(*resolve(self.network, host + ':0'))}")
        address = os.fsdecode(name.address)
        if name.role == "to" and GIVEN_ADDRESS and not self.network.startswith("unix"):
            address = host + ":" + address.rpartition(":")[2]
        return resolve(self.network, address)

    def newest_port(self, family: int, host: tuple) -> int:
        """Finds the port that the program has opened last. Replies name it as a number, or as two in FTP."""
        found = [number for _, reply in replies for number in re.findall(rb"(\d+),(\d+)\)|(\d+)", reply)]
        named = [int(whole or 256 * int(high) + int(low)) for high, low, whole in reversed(found)]
        named = [port for port in (senders[::-1] if self.network == "udp" else []) + named if 1024 <= port < 65536]
        if is_local(family, host):
            new = {port: inode for port, inode in open_ports(self.network).items() if inode not in early_sockets}
            named = [port for port in named if port in new] or [port for port in sorted(new, key=lambda port: -int(new[port])) if programs_holding(new[port]) & server]
        if not named:
            raise OSError("the program has opened no port")
        return named[0]

    def listen(self) -> None:
        family, address = self.address()
        end = socket.socket(family, self.kind)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if self.network == "udp":
            reach_group(end, address)
        if family != socket.AF_UNIX:
            take_address(family, address)
        end.bind(address)
        if self.kind == socket.SOCK_DGRAM:
            self.end = end
        else:
            end.listen()
            self.listener = end

    def dial(self, patience: float) -> None:
        family, address = self.address()
        deadline = time.monotonic() + patience
        if self.name and self.name.role == "opened" and self.network == NETWORK == "udp" and not self.name.source:
            self.end, self.peer = main.end, address  # as in TFTP, it expects the same sender
            return
        if self.name and self.name.source and ":" not in self.name.source and address[0] == "::1":
            family, address = socket.AF_INET, ("127.0.0.1", address[1])
        end = socket.socket(family, self.kind)
        if self.name and self.name.source:
            self.bind(end, (self.name.source, 0), address)
        if self.network == "unixgram":
            end.bind("")  # a name for replies to go to
        if self.network == "udp":  # it is not connected, since a reply may come from another port
            while is_local(family, address) and address[1] not in open_ports("udp") and time.monotonic() < deadline:
                time.sleep(PAUSE)  # a datagram that comes before the server is lost
            reach_group(end, address)
            self.peer = address
        while self.network != "udp":
            try:
                end.connect(address)
                break
            except (ConnectionRefusedError, FileNotFoundError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(PAUSE)
        self.end = end

    def bind(self, end: socket.socket, source: tuple, to: tuple) -> None:
        """Gives us an address that is not loopback. Another machine sees such a one anyway."""
        if take_address(end.family, source):
            end.bind(source)
        elif ipaddress.ip_address(to[0].partition("%")[0]).is_loopback:
            print(f"*{self.label} this machine lacks the address; name the server by one that is not loopback, or use reproduce.sh")

    def send(self, data: bytes) -> None:
        print(f">{self.label}", data)
        replies.append([None, b""])
        if self.peer:
            self.end.sendto(data[:65507], self.peer)
        elif data:
            self.upgrade = b"" if len(data) <= {{.LongestRequest}} and is_listed(data, TLS_REQUESTS) else None
            self.end.sendall(self.session.seal(data) if self.session else data)

    def secure(self, is_wanted: bool = False) -> None:
        """Does the handshake that is due, if any. One that fails closes the connection."""
        is_wanted |= TLS_IS_IMPLICIT and (not self.name or self.name.role == "to" and not self.name.address)
        is_due = self.hello if self.stands_in else is_wanted or is_listed((self.upgrade or b"")[:{{.LongestRequest}}], TLS_ACCEPTANCES)
        if not USES_TLS or not is_due or self.kind != socket.SOCK_STREAM or not self.end or self.closed or self.session:
            return
        self.session, limit = Session(self, self.stands_in), time.monotonic() + TLS_PATIENCE
        self.session.open(self.hello)
        while not self.session.is_secure and not self.closed and time.monotonic() < limit:
            hear()
        if not self.session.is_secure:
            print(f"*{self.label} the TLS handshake failed")
            self.closed = True
            self.hang_up()

    def opened(self, data: bytes) -> bytes:
        """Returns the plain text in what the program has sent on a stream."""
        if self.session:
            return self.session.open(data)
        if self.upgrade is not None:
            self.upgrade += data
        if USES_TLS and self.stands_in and (hello := re.search(b"" if self.hello else rb"(?s)\x16\x03[\0-\3]..\x01\0..\x03[\1-\3]", data)):
            data, self.hello = data[:hello.start()], self.hello + data[hello.start():]
        return data

    def end_tls(self) -> None:
        if self.session and not self.closed:
            self.session.end()

    def receive(self) -> None:
        try:
            data, sender = self.end.recvfrom(65536)
        except ConnectionError:
            data, sender = b"", None
        if self.kind == socket.SOCK_DGRAM:
            self.peer = sender if self.stands_in else self.peer
            senders.extend(sender[1:2] if isinstance(sender, tuple) else [])
        elif not data:
            self.closed = True
            return
        elif not (data := self.opened(data)):
            return
        print(f"<{self.label}", data)
        if replies[-1][0] is not self:
            replies.append([self, b""])
        replies[-1][1] = (replies[-1][1] + data)[:LONGEST_REPLY]

    def is_unread(self) -> bool:
        """Tells whether a stream holds a message still, so that the next would join it."""
        if not self.end or self.closed or self.network not in ("unix", "tcp"):
            return False
        if self.network == "unix":
            size = array.array("i", [0])
            fcntl.ioctl(self.end, termios.TIOCOUTQ, size)
            return size[0] > 0
        ends = [f"{self.end.getpeername()[1]:04X}", f"{self.end.getsockname()[1]:04X}"]
        return any([row[1][-4:], row[2][-4:]] == ends and int(row[4][-8:], 16) > 0 for row in sockets("tcp"))

    def hang_up(self, resets: bool = False) -> None:
        if self.end and self.kind != socket.SOCK_DGRAM:
            if not resets:
                self.end_tls()
            self.end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
            self.end.close()
            self.end, self.closed, self.session, self.hello, self.upgrade = None, False, None, b"", None


def hear(pause: float = PAUSE) -> None:
    """Prints replies, and accepts the program's connections, until there is a pause."""
    for _ in range(1000):
        waiting = {link.end or link.listener: link for link in reversed(list(links.values())) if (link.end or link.listener) and not link.closed}
        ready = select.select(list(waiting), [], [], pause)[0]
        for link in map(waiting.get, ready):
            if link.end:
                link.receive()
            else:
                link.end = link.listener.accept()[0]
        if not ready:
            return


def settle(link: Link | None) -> None:
    """Waits until the program is ready for more on a connection, and hangs up those that it has closed."""
    limit = time.monotonic() + LONGEST_PAUSE
    hear()
    while link is main and time.monotonic() < limit and main.is_unread():
        hear()
    # A program may shut its side of a back end's connection before it reads the reply.
    for other in [other for other in links.values() if other.closed and not (other is link and other.name and other.stands_in)]:
        other.hang_up()
        hear()


def open_main() -> None:
    if not PROGRAM_IS_CLIENT:
        main.dial(START_UP)
    elif main.listener:
        main.end = main.listener.accept()[0]
    else:
        main.receive()
    hear()
    while PROGRAM_IS_CLIENT and TLS_IS_IMPLICIT and not main.hello and not main.closed:
        hear()
    main.secure()


def open_other(link: Link, message: Message) -> None:
    try:
        if link.stands_in and not (link.listener or link.end):
            link.listen()
        elif not link.stands_in and (not link.end or link.peer and link.name.role == "opened"):
            link.dial(0)
            hear()
        if message.then != "listen" and (message.data or not message.then):
            link.secure(message.tls)
        if link.end and message.then != "listen" and (message.data or link.kind == socket.SOCK_DGRAM and not message.then):
            link.send(filled(message))
    except OSError as error:
        print(f"*{link.label} {error}")


def act(link: Link, message: Message) -> None:
    print(f"*{link.label} {message.then}", *([message.seconds, "s"] if message.seconds else []), flush=True)
    until = time.monotonic() + message.seconds
    hear()
    while time.monotonic() < until and not link.closed:
        hear()
    if message.then in ("close", "reset"):
        link.hang_up(message.then == "reset")


def take_addresses() -> None:
    """Is for contain.sh, while that has the right to change its network."""
    for link in map(Link, {None, *BACK_ENDS, *(message.on for message in MESSAGES)}):
        if link.name and link.name.source:
            take_address(socket.AF_INET6 if ":" in link.name.source else socket.AF_INET, (link.name.source, 0))
        if (link.stands_in or not link.name) and not link.network.startswith("unix"):
            take_address(*link.address())


def start() -> None:
    """Becomes the server, with its socket. It returns in a child, which is to hold the conversation."""
    own = Link(None)
    own.listen()
    given, notices = own.listener or own.end, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    notices.bind("")
    if not os.fork():
        given.close()
        threading.Thread(target=lambda: list(iter(lambda: notices.recv(1), None)), daemon=True).start()  # or sd_notify would block
        return
    if IS_ON_DEMAND and (MESSAGES or own.listener):
        select.select([given], [], [], START_UP)
    if 0 not in DESCRIPTORS:
        os.environ.update(LISTEN_FDS="1", LISTEN_PID=str(os.getpid()), NOTIFY_SOCKET="@" + notices.getsockname()[1:].decode())
    inherited = (given.accept()[0] if IS_ACCEPTED else given).detach()
    for number in DESCRIPTORS:
        os.set_inheritable(os.dup2(inherited, number), True)
    while "=" in COMMAND[0] and not os.path.isfile(COMMAND[0]):
        os.environ.update([COMMAND.pop(0).split("=", 1)])
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:  # by Python
        signal.signal(ignored, signal.SIG_DFL)
    os.execvp(COMMAND[0], COMMAND)


def talk() -> None:
    for name in BACK_ENDS:
        open_other(links.setdefault(name, Link(name)), Message(b"", then="listen"))
    if BACK_ENDS:
        print("* waiting for the server on", ADDRESS, flush=True)
    if COMMAND:
        start()
    if not PROGRAM_IS_CLIENT and not IS_ON_DEMAND:
        await_readiness()
    if PROGRAM_IS_CLIENT:
        main.listen()
        print("* waiting for the client on", ADDRESS, flush=True)
    early_sockets.update(open_ports("tcp").values(), open_ports("udp").values())
    open_main()
    progress.append("connected")
    if any(message.on and message.on.role == "opened" for message in MESSAGES) and NETWORK in ("tcp", "udp"):
        server.update(programs_holding(open_ports(NETWORK).get(main.address()[1][1], "")))
    for message in MESSAGES:
        link = links.setdefault(message.on, Link(message.on))
        is_for_main = link is main and bool(message.data or not message.then)
        settle(link if is_for_main or link is not main else None)
        if link is not main:
            open_other(link, message)
        elif is_for_main:
            main.secure(message.tls)
            if not main.end:
                open_main()
                main.secure(message.tls)
            if not main.end:
                sys.exit(f"{ADDRESS}: the TLS handshake failed")
            main.send(filled(message))
        if message.then:
            act(link, message)
    for link in [*list(links.values())[1:], main]:
        settle(link if link is main else None)
        if link.end and link.kind != socket.SOCK_DGRAM:
            with contextlib.suppress(OSError):  # the program may have reset it
                link.end_tls()
                link.end.shutdown(socket.SHUT_WR)
    hear()


main = Link(None)
links: dict[Name | None, Link] = {None: main}
replies: list[list] = [[None, b""]]  # each with its link
senders: list[int] = []  # the ports that datagrams have come from
early_sockets: set[str] = set()
server: set[str] = set()  # the paths of its programs, if it runs on this machine
progress: list[str] = []
sys.stdout.reconfigure(line_buffering=True)  # it may be killed with the server
try:
    take_addresses() if "TAKE_ADDRESSES" in os.environ else talk()
except OSError as error:
    if not progress:
        sys.exit(f"{ADDRESS}: {error}")
    print("* the program has gone")

#!/usr/bin/env python3
"""Runs a server, and ends it when one of its processes crashes, which the others would outlive.

usage: python3 THIS PROGRAM [ARGUMENT...]
"""
import ctypes
import os
import signal
import sys

TRACE_ME, CONTINUE, SET_OPTIONS = 0, 7, 0x4200
OPTIONS = 0x10001E  # follow fork, vfork, clone and execve, and kill them all when we end
ALL_CHILDREN = 0x40000000
CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT, signal.SIGTRAP, signal.SIGSYS}


def ptrace(request: int, pid: int = 0, data: int = 0) -> int:
    return ctypes.CDLL(None).ptrace(*map(ctypes.c_long, (request, pid, 0, data)))


first = os.fork()
if not first:
    if ptrace(TRACE_ME):
        print("ptrace is not allowed here, so look for the crash in the server's log", file=sys.stderr)
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:  # by Python
        signal.signal(ignored, signal.SIG_DFL)
    os.execvp(sys.argv[1], sys.argv[1:])
known: set = set()
while True:
    try:
        pid, status = os.waitpid(-1, ALL_CHILDREN)
    except ChildProcessError:
        sys.exit()
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) in CRASHES:
        print(f"process {pid} of the server died of {signal.Signals(os.WTERMSIG(status)).name}", file=sys.stderr)
        sys.exit(128 + os.WTERMSIG(status))
    if os.WIFSTOPPED(status):
        is_ours = pid not in known or status >> 16  # a first stop, or one that the options ask for
        known.add(pid)
        ptrace(SET_OPTIONS, pid, OPTIONS)
        ptrace(CONTINUE, pid, 0 if is_ours else os.WSTOPSIG(status))

"""Runs a command as on a kernel that has no Landlock."""

import ctypes
import os
import struct
import sys

LANDLOCK_CREATE_RULESET, ENOSYS = 444, 38
PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 38, 22, 2
# Load the call's number; if it is that one, fail it; allow any other.
FILTER: list[tuple[int, int, int, int]] = [
    (0x20, 0, 0, 0),
    (0x15, 0, 1, LANDLOCK_CREATE_RULESET),
    (0x06, 0, 0, 0x0005_0000 | ENOSYS),
    (0x06, 0, 0, 0x7FFF_0000),
]

code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in FILTER))
program = struct.pack("HP", len(FILTER), ctypes.addressof(code))
prctl = ctypes.CDLL(None).prctl
if prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program):
    sys.exit("the filter could not be installed")
os.execv(sys.argv[1], sys.argv[1:])

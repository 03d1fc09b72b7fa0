"""Sits at a terminal as a user of srun and sattach would: terminal.py CASE."""

import fcntl
import os
import pty
import re
import select
import struct
import sys
import termios
import time
from collections.abc import Callable

PATIENCE = int(os.environ.get("PATIENCE", "60"))
CTRL_C = "\x03"


class Terminal:
    """A command in the foreground of a new terminal of 33 rows and 99 columns."""

    def __init__(self, *command: str) -> None:
        self.unread = ""
        self.pid, self.master = pty.fork()
        if self.pid == 0:
            self.resize(33, 99, descriptor=0)
            os.execvp(command[0], command)

    def resize(self, rows: int, columns: int, descriptor: int | None = None) -> None:
        size = struct.pack("4H", rows, columns, 0, 0)
        fcntl.ioctl(self.master if descriptor is None else descriptor, termios.TIOCSWINSZ, size)

    def type(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def expect(self, pattern: str) -> re.Match[str]:
        deadline = time.monotonic() + PATIENCE
        while not (match := re.search(pattern, self.unread)):
            try:
                if not select.select([self.master], [], [], max(deadline - time.monotonic(), 0))[0]:
                    raise TimeoutError
                self.unread += os.read(self.master, 4096).decode()
            except OSError:
                sys.exit(f"wanted /{pattern}/ but got {self.unread!r}")
        self.unread = self.unread[match.end() :]
        return match

    def expect_exit(self, wanted: int) -> None:
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        if status != wanted:
            sys.exit(f"wanted status {wanted} but got {status}")
        if not termios.tcgetattr(self.master)[3] & termios.ECHO:
            sys.exit("the terminal was left raw")


def shell() -> None:
    user = Terminal("env", "PS1=ready> ", "srun", "-n2", "--pty", "sh")
    user.expect("ready> ")
    user.type("stty size; echo $SLURM_PTY_WIN_COL ${PMI_FD-no MPI rank}\n")
    user.expect(r"33 99\s+99 no MPI rank")
    user.resize(40, 120)
    user.type("until [ \"$(stty size)\" = '40 120' ]; do sleep 0.05; done; echo re''sized\n")
    user.expect("resized")
    user.type("sh -c \"echo sle''eping; exec sleep 600\"\n")
    user.expect("sleeping")
    user.type(CTRL_C)
    user.expect("ready> ")
    user.type("exit 5\n")
    user.expect_exit(5)


def sleepers(*options: str) -> Terminal:
    script = "trap 'echo caught; exit 9' INT; echo up; while :; do sleep 0.05; done"
    user = Terminal("srun", "-N2", *options, "sh", "-c", script)
    user.expect(r"up\s+up")
    return user


def interrupt() -> None:
    user = sleepers()
    user.type(CTRL_C)
    user.expect(r"interrupt \(one more within 1 sec to abort\)[\s\S]*tasks 0-1: running")
    # On a busy machine the second may come too late, and count as a first.
    while True:
        user.type(CTRL_C)
        if user.expect("forcing job termination|one more")[0] != "one more":
            break
    user.expect("caught")
    user.expect_exit(9)


def forward() -> None:
    user = sleepers("-X")
    user.type(CTRL_C)
    user.expect(r"caught\s+caught")
    user.expect_exit(9)


def give_up() -> None:
    user = Terminal("srun", "--hold", "true")
    user.expect("queued and waiting")
    user.type(CTRL_C)
    user.expect_exit(1)


def attach() -> None:
    owner = Terminal("srun", "--pty", "sh", "-c", "echo job $SLURM_JOB_ID.; read a; echo got $a")
    guest = Terminal("sattach", "--pty", owner.expect(r"job (\d+)\.")[1] + ".0")
    guest.expect("job ")
    guest.type("word\r")
    for user in (owner, guest):
        user.expect("got word")
        user.expect_exit(0)


CASES: list[Callable[[], None]] = [shell, interrupt, forward, give_up, attach]
{case.__name__: case for case in CASES}[sys.argv[1]]()

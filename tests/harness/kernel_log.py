"""Fails a case during which the kernel complains of a bug."""
import contextlib
import os
import re

COMPLAINT = re.compile(r"(WARNING|BUG|UBSAN): |-+\[ cut here")


def unread_messages(log):
    while True:
        try:
            yield os.read(log, 8192).decode(errors="replace").partition(";")[2].partition("\n")[0]
        except BlockingIOError:
            return


@contextlib.contextmanager
def no_warnings():
    log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(log, 0, os.SEEK_END)
    try:
        yield
    finally:
        messages = list(unread_messages(log))
        os.close(log)
        for index, message in enumerate(messages):
            assert not COMPLAINT.match(message), (
                "the kernel warned:\n" + "\n".join(messages[index:index + 45]))

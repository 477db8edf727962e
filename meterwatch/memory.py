"""Sets a process up for work on large batches of short-lived arrays."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def reuse_memory(largest_bytes: int = 32 * 2**20) -> None:
    """Keep freed blocks up to this size for the next batch, on whichever thread it is made.

    Left alone, glibc hands each back to the kernel, which clears it again for a tenth of the CPU.
    Larger ones still get mappings of their own, which grow in place and are returned when freed.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, largest_bytes)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 8 * largest_bytes)
    # The collector would otherwise walk every list of readings, and every import many times.
    gc.set_threshold(50_000)

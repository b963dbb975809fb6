"""Pickled messages over a socket. Unlike `multiprocessing`'s connection, it passes Arrow's buffers without a copy."""

import pickle
import select
import socket
import struct
from typing import Any

_SIZE = struct.Struct("!Q")
# A smaller buffer is not worth a call of its own.
_OWN_FRAME_BYTES = 32 * 1024
_LONGEST_WAIT = 2_000_000


class Channel:
    def __init__(self, link: socket.socket) -> None:
        link.setblocking(True)  # a library may have set a default timeout
        self._link = link

    def send(self, message: object) -> None:
        """Nothing is sent if it cannot be pickled."""
        frames: list[memoryview] = []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _OWN_FRAME_BYTES:
                return True
            frames.append(buffer.raw())
            return False

        pickled = pickle.dumps(message, 5, buffer_callback=is_small)
        sizes = (1 + len(frames), len(pickled), *(frame.nbytes for frame in frames))
        self._link.sendall(b"".join((*map(_SIZE.pack, sizes), pickled)))
        for frame in frames:
            self._link.sendall(frame)

    def recv(self) -> Any:
        """Raises `EOFError` once the other end is gone."""
        (count,) = _SIZE.unpack(self._read(_SIZE.size))
        pickled, *frames = [self._read(size) for (size,) in _SIZE.iter_unpack(self._read(count * _SIZE.size))]
        return pickle.loads(pickled, buffers=frames)

    def poll(self, seconds: float) -> bool:
        watching = select.poll()
        watching.register(self._link, select.POLLIN)
        return bool(watching.poll(min(seconds, _LONGEST_WAIT) * 1000))

    def close(self) -> None:
        self._link.close()

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        left = memoryview(data)
        while left:
            if not (got := self._link.recv_into(left, flags=socket.MSG_WAITALL)):
                raise EOFError
            left = left[got:]
        return data

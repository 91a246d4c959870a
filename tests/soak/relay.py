"""A TCP relay on loopback, between a server and its PostgreSQL, that can be made to fail."""

import selectors
import socket
import threading
from contextlib import suppress


class Relay:
    """While `cut`, every connection is closed. While `silent`, nothing is passed on.

    `loses` is shown all that a client sends. Where it says so, that is passed on but never answered.
    """

    def __init__(self, port):
        self.cut = self.silent = False
        self.loses = lambda _: False
        self._target, self._listener = ("127.0.0.1", port), socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._ended, self._thread = threading.Event(), threading.Thread(target=self._serve)
        self._selector = selectors.DefaultSelector()

    def __enter__(self):
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._thread.join()
        self._cut_all()
        self._selector.close()
        self._listener.close()

    def _serve(self):
        while not self._ended.is_set():
            if self.cut:
                self._cut_all()
            if self.silent:
                self._ended.wait(0.1)
                continue
            for key, _ in self._selector.select(0.1):
                if key.data:
                    self._pass_on(key.fileobj, *key.data)
                else:
                    self._accept()

    def _accept(self):
        client, database = self._listener.accept()[0], socket.socket()
        for end, other in ((client, database), (database, client)):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._selector.register(end, selectors.EVENT_READ, (other, end is client))
        if self.cut or database.connect_ex(self._target):
            self._close(client, database)

    def _pass_on(self, end, other, from_client):
        with suppress(OSError):
            if data := end.recv(1 << 16):
                other.sendall(data)
                if not (from_client and self.loses(data)):
                    return
        self._close(end, other)

    def _cut_all(self):
        self._close(*[key.fileobj for key in self._selector.get_map().values() if key.data])

    def _close(self, *ends):
        for end in ends:
            if end.fileno() >= 0:
                self._selector.unregister(end)
                end.close()

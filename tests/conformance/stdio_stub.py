"""Joins its stdio to `fixture_server.py PORT stdio`: `stdio_stub.py PORT`.

The suite starts a child for each scenario, and importing the SDK in each would take most of its time.
"""

import os
import socket
import sys
import threading


def send():
    while data := os.read(0, 65536):
        server.sendall(data)
    server.shutdown(socket.SHUT_WR)


server = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
threading.Thread(target=send, daemon=True).start()
while data := server.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()

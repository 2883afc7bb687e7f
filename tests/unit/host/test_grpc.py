"""The frames that a real server cannot be made to send at will."""

import itertools
import socket
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import grpc

DATA, HEADERS, RESET, PING, GO_AWAY = 0, 1, 3, 6, 7


def frame(kind, payload=b"", flags=0):
    stream = 0 if kind in (PING, GO_AWAY) else 1
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def message(content):
    return len(content).to_bytes(5) + content


def going_away(last_stream):
    return frame(GO_AWAY, last_stream.to_bytes(4) + bytes(4))


TRAILERS = frame(HEADERS, flags=5)


def exchange(*frames, origin="http://localhost"):
    """The replies, and all that the client has sent."""
    client, server = socket.socketpair()
    with client, server, server.makefile("rb") as sent:
        client.settimeout(60)
        server.sendall(b"".join(frames))
        server.shutdown(socket.SHUT_WR)
        replies = [*grpc.replies(client, origin, "/a.B/C", b"")]
        client.shutdown(socket.SHUT_WR)
        return replies, sent.read()


def test_messages_are_found_wherever_the_frames_end():
    body = message(b"one") + message(b"") + message(b"three")
    for cut in range(len(body)):
        padded = frame(DATA, b"\2" + body[cut:] + b"\0\0", flags=8)
        assert exchange(frame(DATA, body[:cut]), padded, TRAILERS)[0] == [b"one", b"", b"three"]


def test_a_ping_is_answered_and_its_answer_is_not():
    _, sent = exchange(frame(PING, b"12345678"), frame(PING, b"answered", flags=1), TRAILERS)

    assert sent.endswith(frame(PING, b"12345678", flags=1))


def test_pings_alone_do_not_keep_it_waiting(monkeypatch):
    monkeypatch.setattr(grpc, "time", SimpleNamespace(monotonic=itertools.count(step=25).__next__))
    ping, reply = frame(PING, bytes(8)), frame(DATA, message(b"one"))

    assert exchange(*[ping, reply] * 3, TRAILERS)[0] == [b"one"] * 3
    with pytest.raises(TimeoutError):
        exchange(*[ping] * 3, TRAILERS)


def test_a_server_that_goes_away_may_finish_the_call():
    assert exchange(going_away(1), frame(DATA, message(b"one")), TRAILERS)[0] == [b"one"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (going_away(0), "cut off"),
        (frame(RESET, bytes(4)), "cut off"),
        (frame(DATA, message(b"one")), "was closed"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "not HTTP/2"),
    ],
)
def test_any_other_end_is_an_error(answer, cause):
    with pytest.raises(OSError, match=cause):
        exchange(answer)


def test_a_long_host_name_has_its_length_in_several_bytes():
    _, sent = exchange(TRAILERS, origin=f"https://{'a' * 255}")

    assert b":authority\x7f\x80\x01aaa" in sent

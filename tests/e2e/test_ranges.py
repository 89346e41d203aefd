"""One file over several connections, when the first is slow."""

import random
import threading
import time

import pytest

from support.archives import sha256, zip_file

CONTENT = random.Random(0).randbytes(3_000_000)
ARCHIVE = zip_file({"x": CONTENT})
PATH = "/pinned/x.zip"


def trickle(handler):
    """Until the client hangs up."""
    handler.send_file(cut=1000)
    for at in range(1000, len(ARCHIVE), 1000):
        time.sleep(0.02)
        handler.wfile.write(ARCHIVE[at : at + 1000])


def honest(handler):
    handler.send_file()


@pytest.fixture
def slow(user, site, pinned):
    user.write(f"x = {pinned('x.zip', ARCHIVE)}")
    user.run("lock")
    site.plans[PATH] = [trickle]
    return site.plans[PATH]


def asked(site):
    return [request.headers["Range"] for request in site.gets(PATH)]


def arrives(user):
    report = user.json("sync")
    assert (user.prefix / "x").read_bytes() == CONTENT
    return report


def test_eight_pieces_come_at_once_and_each_byte_once(user, site, slow):
    together = threading.Barrier(8, timeout=30)
    slow += [lambda handler: (together.wait(), handler.send_file())] * 8
    assert arrives(user)["fetched_bytes"] == len(ARCHIVE)
    pieces = sorted(tuple(map(int, text[6:].split("-"))) for text in asked(site)[1:])
    assert [last + 1 for _, last in pieces] == [first for first, _ in pieces[1:]] + [len(ARCHIVE)]
    assert {r.headers["If-Range"] for r in site.gets(PATH)[1:]} == {f'"{sha256(ARCHIVE)[:16]}"'}


def test_a_fast_connection_is_left_alone(user, site, slow):
    slow.clear()
    arrives(user)
    assert asked(site) == [None]


def test_a_cut_piece_resumes(user, site, slow):
    slow.append(lambda handler: handler.send_file(cut=5000))
    assert arrives(user)["fetched_bytes"] == len(ARCHIVE)
    assert not any(text.endswith("-") for text in asked(site)[1:])


def other_bytes(handler):
    first, last = map(int, handler.headers["Range"][6:].split("-"))
    where = f"bytes {first}-{last}/{len(ARCHIVE)}"
    handler.reply(206, bytes(last + 1 - first), {"Content-Range": where})


@pytest.mark.parametrize(
    "answer",
    [
        lambda handler: handler.send_file(ranges=False),
        lambda handler: handler.reply(403),
        lambda handler: handler.reply(206, ARCHIVE[:9], {"Content-Range": "bytes 0-8/9"}),
        other_bytes,
    ],
    ids=["the whole file", "a refusal", "another range", "other bytes"],
)
def test_a_piece_that_goes_wrong_leaves_the_rest_to_one_connection(user, site, slow, answer):
    slow += [honest, answer]
    arrives(user)
    assert (asked(site)[-1] or "-").endswith("-")


def test_a_later_run_goes_on_from_the_last_whole_piece(user, site, slow):
    def first_half(handler):
        is_early = int(handler.headers["Range"][6:].split("-")[0]) < len(ARCHIVE) // 2
        handler.send_file() if is_early else (time.sleep(0.5), handler.reply(404))

    def only_pieces(handler):
        handler.reply(404) if handler.headers["Range"].endswith("-") else first_half(handler)

    slow += [only_pieces] * 30
    assert "HTTP 404" in user.fails(3, "sync")
    slow.clear()
    assert arrives(user)["fetched_bytes"] <= len(ARCHIVE) // 2

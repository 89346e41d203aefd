import base64
import random

import pytest

from support.archives import sha256, zip_file
from support.nvidia import library_bytes
from support.server import Gate, certified
from support.user import snapshot

WHOLE = library_bytes("libnvrtc", "13.0.82")


@pytest.fixture
def path(synced):
    """Where the one wheel that the next sync must fetch is served."""
    synced.run("add", "nvrtc")
    return f"/files/{synced.lock['artifact'][1]['file']}"


def cut(at, **options):
    return lambda handler: handler.send_file(cut=at, **options)


def status(code, **headers):
    return lambda handler: handler.reply(code, b"sorry", headers)


def arrives(user, **env):
    user.run("sync", **env)
    return (user.prefix / "lib/libnvrtc.so.13").read_bytes() == WHOLE


def ranges(site, path):
    return [request.headers["Range"] for request in site.gets(path)]


def test_a_cut_download_resumes_from_its_last_byte(user, site, path):
    site.plans[path] = [cut(5000), cut(1000), cut(1000)]
    assert arrives(user)
    assert ranges(site, path) == [None, "bytes=5000-", "bytes=6000-", "bytes=7000-"]
    assert site.gets(path)[-1].headers["If-Range"] == f'"{sha256(site.files[path])[:16]}"'


def test_a_later_run_resumes_too(user, site, path):
    site.plans[path] = [cut(5000), cut(0), cut(0)]
    assert "cannot sync nvrtc 13.0.82" in user.fails(3, "sync")
    assert arrives(user)
    assert ranges(site, path)[-1] == "bytes=5000-" and site.gets(path)[-1].headers["If-Range"]


def test_a_killed_run_resumes_and_holds_no_lock(synced, site, pinned):
    content, chunk = random.Random(0).randbytes(600_000), 256 * 1024
    synced.write(f"x = {pinned('x.zip', zip_file({'x': content}))}")
    gate = Gate(first=chunk + 5000)
    site.plans["/pinned/x.zip"] = [gate]
    before = snapshot(synced.prefix)
    process = synced.start("sync")
    while not any(partial.stat().st_size == chunk for partial in synced.store.rglob("partial")):
        assert process.poll() is None
    process.kill()
    process.communicate()
    gate.opened.set()
    assert snapshot(synced.prefix) == before
    synced.run("sync")
    assert (synced.prefix / "x").read_bytes() == content
    assert ranges(site, "x.zip") == [None, f"bytes={chunk}-"]


@pytest.mark.parametrize(
    "second",
    [
        cut(None, ranges=False),
        lambda handler: handler.reply(206, b"x" * 9, {"Content-Range": "bytes 1-9/10"}),
        lambda handler: handler.reply(206, b"x" * 9, {"Content-Range": "bytes 5000-5008/5009"}),
        status(416),
    ],
    ids=["ignores the range", "another range", "other bytes", "416"],
)
def test_a_resume_that_goes_wrong_starts_over(user, site, path, second):
    site.plans[path] = [cut(5000), second]
    assert arrives(user, CURIG_HTTP_RETRIES=2)


@pytest.mark.parametrize("length", [5000, 10**6, 2**63 - 1, 2**64, -1, "many"])
def test_a_lie_about_the_length_is_never_taken_for_the_file(user, site, path, length):
    whole = site.files[path]
    lie = [lambda handler: handler.reply(200, whole[:9000], {"Content-Length": length}, cut=9000)]
    site.plans[path] = lie * 9
    process = user.start("sync")
    assert "cannot sync nvrtc" in process.communicate()[1] and process.returncode in (3, 4)
    assert "lib/libnvrtc.so.13" not in user.files
    site.plans.clear()
    assert arrives(user)


@pytest.mark.parametrize("same_tag", [False, True])
def test_a_file_that_changes_between_attempts_is_not_spliced(user, site, path, same_tag):
    whole = site.files[path]
    tag = f'"{sha256(whole)[:16]}"' if same_tag else '"old"'
    site.plans[path] = [lambda handler: handler.reply(200, whole[::-1], {"ETag": tag}, cut=5000)]
    assert arrives(user)
    assert ranges(site, path) == [None, "bytes=5000-"] + [None] * same_tag


@pytest.mark.parametrize("code", [408, 429, 500, 503])
def test_passing_trouble_is_retried(user, site, path, code):
    site.plans[path] = [status(code, **{"Retry-After": 0})] * 3
    assert f"HTTP {code}" in user.fails(3, "sync")
    assert arrives(user)


@pytest.mark.parametrize("code", [401, 403, 404])
def test_a_refusal_is_not_retried(user, site, path, code):
    site.plans[path] = [status(code)]
    assert f"HTTP {code}" in user.fails(3, "sync")


def test_a_stall_is_retried(user, site, path):
    gate = Gate()
    site.plans[path] = [gate]
    assert arrives(user, CURIG_HTTP_TIMEOUT=1)
    gate.opened.set()
    assert ranges(site, path) == [None, "bytes=1000-"]


def test_a_dead_server_is_a_network_error(user, site, path):
    site.stop()
    said = user.fails(3, "sync")
    assert site.url in said and "hint:" in said


def test_offline_asks_nobody(user, site, path):
    site.requests.clear()
    assert "offline" in user.fails(3, "sync", "--offline")
    assert "offline" in user.fails(3, "sync", CURIG_OFFLINE=1, CURIG_INDEX="pip", PATH="/none")
    assert site.requests == []


def test_a_wrong_hash_is_refused_and_not_kept(user, site, path):
    good, site.files[path] = site.files[path], b"not the wheel"
    said = user.fails(4, "sync")
    assert sha256(good) in said and sha256(b"not the wheel") in said and site.url + path in said
    assert b"not the wheel" not in snapshot(user.store).values()
    site.files[path] = good
    assert arrives(user)


def test_a_download_stops_at_the_locked_size(user, site, redist):
    redist.add_release("13.0.2")
    user.run("add", "nvrtc", "--cuda", "13", "--source", "redist")
    site.files[site.path(user.lock["artifact"][0]["path"])] += b"x" * 1_000_000
    assert f"expected {user.lock['artifact'][0]['size']} bytes" in user.fails(4, "sync")


def test_one_failure_stops_the_other_downloads(user, site):
    user.run("add", "cudart", "nvrtc", "--cuda", "13.0")
    slow, bad = (f"/files/{artifact['file']}" for artifact in user.lock["artifact"])
    gate = Gate()
    site.plans = {slow: [gate], bad: [lambda handler: gate.reached.wait() and handler.reply(404)]}
    assert "cannot sync nvrtc" in user.fails(3, "sync")
    gate.opened.set()
    assert len(site.gets(slow)) == 1 and not list(user.store.rglob("record"))


def test_a_folder_comes_first_and_a_bad_copy_is_passed_over(user, site, path):
    copy = user.home / path.rsplit("/")[-1]
    copy.write_bytes(site.files[path])
    site.requests.clear()
    assert arrives(user, CURIG_FIND_LINKS=user.home) and site.requests == []
    copy.write_bytes(b"corrupt")
    user.run("remove", "cudart")
    again = {"CURIG_FIND_LINKS": user.home, "CURIG_CACHE": user.home / "empty"}
    assert str(copy) in user.fails(4, "sync", "--target", "new", "--offline", **again)
    assert "passing it over" in user.run("sync", "--target", "new", **again).stderr
    assert copy.read_bytes() == b"corrupt"


def test_many_processes_download_once(user, site, path):
    gate = Gate()
    site.plans[path] = [gate]
    processes = [user.start("sync", "--target", f"t{number % 3}") for number in range(8)]
    assert gate.reached.wait(30)
    first_lines = sorted(process.stderr.readline().split()[0] for process in processes)
    gate.opened.set()
    assert first_lines == ["Fetching"] + ["Waiting"] * 7
    for process in processes:
        said = process.communicate()[1]
        assert process.returncode == 0, said
    assert len(site.gets(path)) == 1
    assert [path.read_bytes() for path in user.project.glob("t?/lib/libnvrtc.so")] == [WHOLE] * 3


def test_credentials_stay_with_their_origin_and_out_of_every_text(
    user, site, new_site, index, path
):
    other = new_site()
    other.files["/elsewhere"] = site.files[path]
    site.plans[path] = [status(302, Location=f"{other.url}/elsewhere?signature=hunter3")] * 2
    other.plans["/elsewhere"] = [status(403)]
    site.requests.clear()
    env = {"CURIG_INDEX": index.url.replace("://", "://me:hunter2%40@")}
    said = user.fails(3, "sync", "-v", **env) + user.run("sync", "-v", **env).stderr
    said += user.run("lock", "--upgrade", "-v", **env).stderr
    expected = "Basic " + base64.b64encode(b"me:hunter2@").decode()
    assert {request.headers["Authorization"] for request in site.requests} == {expected}
    assert {request.headers["Authorization"] for request in other.requests} == {None}
    assert "hunter" not in said + str(snapshot(user.home))


def test_a_url_packages_credentials_are_used_but_not_locked(user, site, pinned, path):
    pin = pinned("x.whl", site.files[path]).replace("://", "://me:hunter2@")
    user.write(f"x = {pin.replace('x.whl', 'x.whl?token=hunter3')}")
    assert arrives(user)
    assert site.gets("x.whl")[0].headers["Authorization"]
    assert user.lock["artifact"][0]["url"] == f"{site.url}/pinned/x.whl"


def test_netrc_is_read(user, site, path):
    (user.home / ".netrc").write_text("machine 127.0.0.1 login me password pw\n")
    assert arrives(user)
    assert site.gets(path)[0].headers["Authorization"] == "Basic bWU6cHc="


def test_a_proxy_is_used(user, site, new_site, path):
    dead = new_site()
    dead.stop()
    assert arrives(user, CURIG_INDEX=f"{dead.url}/simple", http_proxy=site.url)


def test_redirects_that_loop_or_lead_to_a_local_file_are_refused(user, site, path):
    site.plans[path] = [status(302, Location=user.config.as_uri())]
    assert "unsupported address" in user.fails(3, "sync")
    site.plans[path] = [status(302, Location=path)] * 20
    assert "more than 10 redirects" in user.fails(3, "sync")


def test_tls_is_verified_and_never_given_up(user, site, new_site, path):
    certificate, context = certified(user.home)
    secure = new_site(tls=context)
    secure.files = site.files
    user.env["CURIG_INDEX"] = f"{secure.url}/simple"
    assert "certificate" in user.fails(3, "sync")
    (user.home / "other").mkdir()
    misnamed, context = certified(user.home / "other", "DNS:other.test")
    other = {"SSL_CERT_FILE": misnamed, "CURIG_INDEX": f"{new_site(tls=context).url}/simple"}
    assert "subject name" in user.fails(3, "sync", **other)
    secure.plans[path] = [status(302, Location=site.url + path)]
    assert "less secure" in user.fails(3, "sync", SSL_CERT_FILE=certificate)
    assert arrives(user, SSL_CERT_FILE=certificate)

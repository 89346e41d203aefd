import pytest

from support.archives import tar
from support.nvidia import CPUS, ELSEWHERE


@pytest.fixture(params=["wheel", "redist"])
def outdated(request, user, index, redist):
    """A lock from before a newer CUDA 13.0 and a newer cuDNN came out."""
    redist.add_release("13.0.2")
    index.add_cudnn("9.19.0.2")
    redist.add_cudnn("9.19.0")
    user.run("add", "cudart", "cudnn", "--cuda", "13.0", "--source", request.param)
    for source in (index, redist):
        source.add_release("13.0.3")
        source.add_release("13.1.0")
    index.add_cudnn("9.20.0.2")
    redist.add_cudnn("9.20.0")
    return user


def test_pins_are_kept_until_upgrade(outdated):
    before = outdated.versions
    outdated.run("add", "cusparse")
    assert outdated.versions == before | {"cusparse": "13.0.82", "nvjitlink": "13.0.82"}
    assert "~ cudnn 9.19.0.2 -> 9.20.0.2" in outdated.run("lock", "--upgrade").stderr
    assert set(outdated.versions.values()) == {"13.0.83", "9.20.0.2"}


def test_a_new_platform_gets_the_pinned_versions(outdated):
    outdated.run("add", "--platform", ELSEWHERE)
    pins = {(a["platform"], a["version"]) for a in outdated.lock["artifact"]}
    assert pins == {(where, version) for where in CPUS for version in ("13.0.82", "9.19.0.2")}


def test_only_what_no_longer_matches_moves(outdated):
    outdated.run("add", "cudnn@9", "--cuda", "13")
    assert set(outdated.versions.values()) == {"13.0.82", "9.19.0.2"}
    outdated.run("add", "--cuda", "13.1")
    assert set(outdated.versions.values()) == {"13.1.80", "9.19.0.2"}
    outdated.run("add", "cudnn>=9.20")
    assert set(outdated.versions.values()) == {"13.1.80", "9.20.0.2"}


def test_remove_needs_no_network_and_takes_the_needs_along(outdated, site):
    site.requests.clear()
    assert "- nvrtc 13.0.82" in outdated.run("remove", "nvidia-cudnn-cu13").stderr
    assert outdated.versions == {"cudart": "13.0.82"}
    assert len(outdated.lock["manifests"]) == 1 and site.requests == []
    outdated.run("remove", "cudart")
    outdated.run("sync")
    assert outdated.files == set()


def test_another_major_or_source_is_chosen_anew(user, index, redist):
    index.add_cudnn("9.19.0.2")
    index.add_cudnn("9.18.0.2", major=12)
    redist.add_release("12.8.1")
    user.run("add", "cudnn", "--cuda", "13")
    user.run("add", "--cuda", "12")
    assert user.versions == {"cudnn": "9.18.0.2"} | dict.fromkeys(
        ("cublas", "cudart", "nvrtc"), "12.8.81"
    )
    user.run("add", "cublas", "--source", "redist")
    assert [a["source"] for a in user.lock["artifact"]] == ["redist", "wheel", "wheel", "wheel"]


def test_the_same_request_gives_the_same_bytes_by_any_road(user):
    user.run("add", "nvrtc", "cusparse", "--cuda", "13.0")
    user.run("add", "cudart")
    user.run("remove", "nvrtc")
    stepwise = user.lock_file.read_bytes()
    user.lock_file.unlink()
    user.write('nvidia-cuda-runtime = "*"\nlibcusparse = { files = ["lib"] }')
    user.run("lock")
    assert user.lock_file.read_bytes() == stepwise


def test_check_says_why_the_lock_is_stale_without_the_network(user, site, pinned):
    extra = f"extra = {pinned('a.tar.gz', tar({'a': b'1'}, 'gz'))}"
    user.write(f'cusparse = "*"\n{extra}')
    user.run("lock")
    original = user.config.read_text()
    site.requests.clear()
    for old, new, reason in [
        ('"*"', '{ files = ["lib"], static = true }', None),
        ("cusparse", "libcusparse", None),
        ('"13.0"', '"13"', "`cuda` changed"),
        ('"13.0"', '"13.0"\nsource = "redist"', "`source` changed"),
        ('"13.0"', f'"13.0"\nplatforms = ["{ELSEWHERE}"]', f"not {ELSEWHERE}"),
        ('"*"', '"13"', "cusparse changed"),
        ('"*"', "{ deps = false }", "cusparse changed"),
        (extra, "", "extra was removed"),
        ("a.tar.gz", "b.tar.gz", "of extra changed"),
    ]:
        user.config.write_text(original.replace(old, new))
        if reason:
            assert reason in user.fails(1, "lock", "--check")
        else:
            user.run("lock", "--check")
    assert site.requests == []


def test_a_lock_that_lost_an_artifact_is_stale_and_is_mended(user):
    user.run("add", "cusparse", "--cuda", "13.0")
    whole = user.lock_file.read_text()
    user.lock_file.write_text(whole.rsplit("\n[[artifact]]", 1)[0])
    assert "lacks nvjitlink" in user.fails(1, "lock", "--check")
    user.run("lock")
    assert user.lock_file.read_text() == whole


def test_a_lock_with_crlf_is_fresh_and_left_alone(synced):
    converted = synced.lock_file.read_bytes().replace(b"\n", b"\r\n")
    synced.lock_file.write_bytes(converted)
    synced.run("lock")
    assert synced.lock_file.read_bytes() == converted


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "upgrade curig"),
        ("version = 1", "<<<<<<< HEAD", "curig.lock:2:"),
        ('file = "', 'file = "../', "not a valid `file`"),
        ('sha256 = "', 'sha256 = "../', "not a valid `sha256`"),
        ('name = "', 'name = "../', "not a package name"),
    ],
)
def test_a_bad_lock_is_refused_and_kept(synced, old, new, message):
    synced.lock_file.write_text(synced.lock_file.read_text().replace(old, new))
    assert message in synced.fails(2, "sync")


def test_adds_at_the_same_time_lose_nothing(synced):
    names = ["cublas", "cusparse", "nvjitlink", "nvrtc"]
    for process in [synced.start("add", name) for name in names]:
        assert process.communicate() and process.returncode == 0
    assert set(synced.lock["requested"]["packages"]) == {"cudart", *names}
    synced.run("lock", "--check")

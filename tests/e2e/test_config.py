import pytest

from support.elf import driver

PLAIN = '# für uns\ncuda = "13.0"\n\n[packages]\ncublas = "*"  # fast\ncudart = "13"\n'


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.rstrip().encode(),
        PLAIN.replace('"13.0"', "13.0").replace('"13"', "13").encode(),
        PLAIN.replace("cublas", "libcublas").replace("cudart", "cuda_cudart").encode(),
        PLAIN.replace("cublas", "cuBLAS").replace("cudart", "NVIDIA-CUDA-Runtime-cu12").encode(),
    ],
)
def test_the_file_reads_the_same_however_it_was_saved(user, saved):
    user.config.write_text(PLAIN, encoding="utf-8")
    user.run("lock")
    expected = user.lock_file.read_bytes()
    user.lock_file.unlink()
    user.config.write_bytes(saved)
    user.run("lock")
    assert user.lock_file.read_bytes() == expected
    user.run("add", "cusparse", "cublas@13.0")
    user.run("remove", "cudart")
    assert set(user.lock["requested"]["packages"]) == {"cublas", "cusparse"}
    text = user.config.read_text(encoding="utf-8-sig")
    assert text.startswith("# für uns") and '"13.0"  # fast' in text


def test_an_unquoted_version_keeps_its_zero(user, index):
    index.add_release("12.1.0")
    index.add_release("12.10.0")
    user.write('cudart = "*"', "cuda = 12.10")
    user.run("lock")
    assert user.lock["cuda"] == "12.10.0"


URL = f'url = "http://127.0.0.1:1/a.zip", sha256 = "{"0" * 64}"'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('cuda = "13"\n  soruce = "wheel"', "curig.toml:2:3: unknown key `soruce`"),
        ("[packages]\ncublas = { file = [] }", "curig.toml:2:12: unknown key `file`"),
        ("[package]", "did you mean `packages`?"),
        ('cublas = "*"', "packages go under [packages]"),
        ('[packages]\ncuda = "13"', "move it above [packages]"),
        ("cuda = 13.0.2", "need quotes"),
        ("cuda = \u201c13\u201d", "curly quotes"),
        ('cuda\u00a0= "13"', "no-break space"),
        ('cuda = "newest"', "curig.toml:1:1: `newest` is not a CUDA version"),
        ('platforms = "linux-sbsa"', "must be a list"),
        ('platforms = ["linux-arm64"]', "curig.toml:1:14: unknown platform"),
        ("platforms = []", "is empty"),
        ('[packages]\ncublas = "*"', "does not say which CUDA"),
        ('[packages]\ncublas = "*"\nlibcublas = "*"', "are one package"),
        ("[packages]\ncublas = true", "must be a version or a table"),
        ('[packages]\ncublas = "^13"', "is not a version or a range"),
        ('[packages]\ncublas = { deps = "no" }', "true or false"),
        ('[packages]\ncublas = { files = ["../x"] }', "not a path inside the prefix"),
        ("[packages]\ncublas = { strip = 1 }", "only to a package with a `url`"),
        ('[packages]\ncublas.patch.files = ["x"]', "changes nothing"),
        ('[packages]\nz = { url = "http://127.0.0.1:1/a.zip" }', "needs a `sha256`"),
        (f"[packages]\nz = {{ {URL.replace('.zip', '.rar')} }}", "cannot tell the format"),
        (f"[packages]\nz = {{ {URL.replace('0000', '')} }}", "64 hexadecimal digits"),
        (f'[packages]\nz = {{ {URL}, into = "/lib" }}', "not a path inside the prefix"),
        (f"[packages]\nz = {{ {URL}, strip = -1 }}", "whole number"),
        (f"[packages]\nz.linux-ppc64le = {{ {URL} }}", "z has no `url` for linux-"),
        ("a" + ".a" * 50_000 + " = 1", "dots"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_placed_and_explained(user, text, message):
    user.config.write_text(text, encoding="utf-8")
    assert message in user.fails(2, "lock")


def test_add_keeps_a_linked_file_and_its_mode(synced):
    real = synced.config.rename(synced.home / "elsewhere.toml")
    real.chmod(0o600)
    synced.config.symlink_to(real)
    synced.run("add", "nvrtc")
    assert "nvrtc" in real.read_text() and real.stat().st_mode & 0o777 == 0o600


def with_driver(user, init, version, major, minor):
    (user.home / "libcuda.so.1").write_bytes(driver(init, version, (major * 10 + minor,)))
    return {"LD_LIBRARY_PATH": user.home, "CUDA_VISIBLE_DEVICES": "-1"}


@pytest.mark.parametrize(
    ("known", "gpu", "cuda"),
    [
        (13020, (9, 0), "13.1"),
        (13000, (9, 0), "13.0"),
        (12090, (9, 0), "12.8"),
        (13000, (7, 0), "12.8"),
    ],
)
def test_add_picks_the_newest_release_for_the_driver_and_gpu(user, index, known, gpu, cuda):
    index.add_release("13.1.0")
    user.run("add", "cudart", **with_driver(user, 0, known, *gpu))
    assert user.config.read_text() == f'cuda = "{cuda}"\n\n[packages]\ncudart = "*"\n'


def test_add_asks_for_cuda_without_a_gpu_that_it_can_serve(user):
    said = user.fails(2, "add", "cudart", **with_driver(user, 100, 13000, 9, 0))
    assert "no usable GPU" in said and "curig add cudart --cuda 13.0" in said
    assert "sm_37" in user.fails(2, "add", "cudart", **with_driver(user, 0, 11040, 3, 7))

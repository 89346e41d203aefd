"""Many processes on one store, and programs that run while their prefix changes."""

import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support.archives import shared_library, tar
from support.elf import program
from support.nvidia import library_bytes
from support.user import CURIG, User

LIBRARIES = {"cudart": "libcudart", "nvrtc": "libnvrtc", "cublas": "libcublas"}

CALLS_ON_EACH_LINE = """int getchar(), dprintf(); void *dlsym();
int main(void) {
  while (getchar() > 0) dprintf(1, "%d\\n", ((int (*)())dlsym(0, "answer"))());
  return 0;
}"""


def test_sixteen_processes_mix_sync_gc_and_verify(user, redist):
    redist.add_release("13.0.2")

    def work(number):
        chance = random.Random(number)
        each = User(user.home / str(number), **user.env)
        for _ in range(5):
            names = chance.sample(sorted(LIBRARIES), 2)
            source = chance.choice(["wheel", "redist"])
            each.write(
                "\n".join(f"{name} = {{ deps = false }}" for name in names),
                f'cuda = "13.0"\nsource = "{source}"',
            )
            each.run("sync")
            each.run("sync", "--target", user.home / f"shared-{number % 2}")
            each.run("cache", *chance.choice([["gc", "--max-size", "0"], ["verify"], ["list"]]))
            for library in (LIBRARIES[name] for name in names):
                found = (each.prefix / f"lib/{library}.so.13").read_bytes()
                assert found == library_bytes(library, "13.0.82")

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    user.run("cache", "verify")
    for shared in user.home.glob("shared-*"):  # one set or another, and never a mixture
        rows = [line.split("\t") for line in (shared / "curig.manifest").read_text().splitlines()]
        listed = {row[1] for row in rows if row[0] in ("file", "link") and row[1][:4] == "lib/"}
        assert listed == {
            str(p.relative_to(shared)) for p in shared.glob("lib/**/*") if p.is_file()
        }
    assert not list(user.home.rglob(".curig-tmp-*"))


def test_a_program_keeps_running_while_its_prefix_is_updated_and_the_store_emptied(user, pinned):
    def choose(answer):
        library = shared_library("libx.so.1", f"int answer(void) {{ return {answer}; }}")
        user.write(f"x = {pinned('x.tar.xz', tar({'lib/libx.so.1': library}))}")

    app = user.home / "app"
    app.write_bytes(program(["libx.so.1"], CALLS_ON_EACH_LINE))
    app.chmod(0o755)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command, options = [CURIG, "run", "--", app], {"cwd": user.project, "env": user.env, **pipes}
    choose(1)
    with subprocess.Popen(command, **options) as old:
        for answer in (2, 3, 4):
            print(file=old.stdin, flush=True)
            assert old.stdout.readline() == "1\n"
            choose(answer)
            user.run("sync")
            user.run("cache", "gc", "--max-size", "0")
            assert subprocess.Popen(command, **options).communicate("\n")[0] == f"{answer}\n"
    assert old.returncode == 0

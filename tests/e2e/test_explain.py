"""`curig explain` on messages as real programs print them."""

import json

import pytest

from support.elf import program
from support.miniature import MACHINE, Miniature
from support.user import ROOT


def causes(report):
    return [[cause["code"] for cause in message["causes"]] for message in report["messages"]]


@pytest.mark.parametrize(
    ("message", "code"),
    [
        (
            "RuntimeError: Library libcublas.so.11 is not found or cannot be loaded",
            "missing-library",
        ),
        (
            "ImportError: libcudnn.so.8: cannot open shared object file: No such",
            "wrong-cudnn-major",
        ),
        ("OSError: libcuda.so.1: cannot open shared object file", "driver-missing"),
        ("ImportError: libGL.so.1: cannot open shared object file", "missing-system-library"),
        (
            "libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, "
            "version libnvJitLink.so.12",
            "shadowed-library",
        ),
        (
            "CUDA error: no kernel image is available for execution on the device",
            "gpu-arch-unsupported",
        ),
        ("CUDA driver version is insufficient for CUDA runtime version", "driver-too-old"),
        ("Failed to initialize NVML: Driver/library version mismatch", "driver-version-mismatch"),
        ("cudaGetDeviceCount returned 35", "driver-too-old"),
        ("stub-driver", "stub-driver"),
    ],
)
def test_a_message_gets_its_usual_causes(host, message, code):
    (found,) = causes(host.json("explain", message, *MACHINE))
    assert code in found


@pytest.mark.parametrize("text", ["curl: error 35 while connecting", "Segmentation fault"])
def test_other_messages_are_not_known(host, text):
    assert host.json("explain", text, *MACHINE, code=1)["messages"] == []


def test_public_reports_get_their_cause_and_other_messages_none(user):
    lines = (ROOT / "tests/e2e/public_messages.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    assert len(rows) >= 200
    wrong = {}
    for source, _, expected, message in rows:
        process = user.start("explain", "--json", "--no-driver", message.replace("⏎", "\n"))
        found = {code for one in causes(json.loads(process.communicate()[0])) for code in one}
        if not (found - {"harmless-message"} or {"none"}) & set(expected.split()):
            wrong[source, message] = found
    assert wrong == {}


def test_a_traceback_leads_to_its_environment_and_to_the_cause_that_holds(host, index):
    env = Miniature(host, index, "learn")
    (env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    script = (
        f'cd /; {env.python} -c "import learn" 2>&1 | {host.program} explain {" ".join(MACHINE)}'
    )
    said = host.execute("sh", "-c", script).stdout
    assert "error[wheel-files-missing]" in said and f"curig fix {env.top}" in said


def test_an_optional_part_is_judged_if_the_message_names_its_library(host, index):
    env = Miniature(host, index, "learn")
    host.so(env.site / "learn/fft.so", ["libcufft.so.11"])
    with next(env.site.glob("learn-*/RECORD")).open("a") as record:
        record.write("learn/fft.so,,\n")
    assert host.json("doctor", env.top, *MACHINE)["verdict"] == "ready"
    message = "ImportError: libcufft.so.11: cannot open shared object file: No such file"
    said = host.run("explain", message, "--for", env.top, *MACHINE).stdout
    assert "error[missing-library]: libcufft.so.11" in said and "nvidia-cufft-cu12" in said
    assert "curig fix" not in said  # it leaves optional parts alone


LOST = "ImportError: libcudnn.so.9: cannot open shared object file: No such file or directory\n"
STEPS = "step 1 on cuda:0\n" * 600_000


@pytest.mark.parametrize(
    "log",
    [
        LOST.replace("shared object", "shared\nobject"),
        LOST.replace("object", "obj\nect"),
        LOST.replace(" ", "\u00a0"),
        LOST.replace("libcudnn", "\x1b[1;31mlibcudnn").replace(": cannot", "\x1b[0m: cannot"),
        " 45%|####  |\r" + LOST.replace("\n", "\r\n"),
        "ImportError: libcudnn.so.9: Kann die Shared-Object-Datei nicht öffnen: Datei fehlt\n",
        LOST.replace("libcudnn", "libcu\ndnn").rjust(120),
        LOST.replace("shared object", "shared   │\n│ object"),
        pytest.param(LOST.replace("\n", "\r\n").encode("utf-16"), id="UTF-16"),
        pytest.param(" and".join(["step"] * 9000) + " " + LOST, id="after 70 kB on one line"),
        pytest.param(STEPS + LOST + STEPS, id="in the middle of 20 MB"),
        pytest.param(LOST + ("step " * 400 + "\n") * 9000, id="at the start of 18 MB"),
    ],
)
def test_a_log_as_people_paste_it_gets_the_same_causes(host, log):
    host.put("app.log", log)
    expected = causes(host.json("explain", LOST, *MACHINE))
    assert causes(host.json("explain", host.top / "app.log", *MACHINE)) == expected


def test_the_program_that_the_loader_names_is_judged(host):
    app = host.put("my app", program(["libcufft.so.10"]))
    message = host.execute(app, code=127).stderr
    assert host.json("explain", f"12:00:01 {message}", *MACHINE)["target"] == str(app)


def test_a_log_that_is_not_there_is_no_message(host):
    assert "app.log" in host.fails(2, "explain", "app.log")


def test_a_cause_that_doctor_does_not_look_for_is_not_called_absent(host):
    said = host.run("explain", "torch.OutOfMemoryError: CUDA out of memory.", *MACHINE).stdout
    assert "? gpu-memory-full" in said and "None of these" not in said

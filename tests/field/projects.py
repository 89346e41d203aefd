"""Dependency files in the manner of real projects: their GPU stack and their odd lines."""

PROJECTS = {
    "vllm": {
        "requirements.txt": "-r common.txt\nvllm==0.35.0\nnvidia-ml-py>=12  # monitoring\n",
        "common.txt": "psutil\nsetuptools>=77; python_version > '3.11'\n",
    },
    "sglang": {
        "pyproject.toml": """[project]
name = "serving"
version = "1"
dependencies = ["requests"]
[project.optional-dependencies]
srt = ["sglang"]
all = ["serving[srt]"]
""",
    },
    "comfyui": {
        "requirements.txt": "torch\ntorchsde\ntorchvision\ntorchaudio\n#optional\nkornia>=0.7.1\n"
    },
    "whisperx": {"requirements.txt": "whisperx\n"},
    "kohya_ss": {
        "requirements.txt": "torch==2.8.0\ntorchvision==0.23.0\nbitsandbytes>=0.45\n-e ./scripts\n",
        "scripts/setup.py": "import setuptools\n"
        "setuptools.setup(name='library', install_requires=['accelerate'])\n",
    },
    "maxtext": {
        "requirements.txt": "jax[cuda13]\nflax\n-c constraints.txt\n",
        "constraints.txt": "numpy>=2\n",
    },
    "faster_whisper_server": {
        "requirements.txt": "faster-whisper\nnvidia-cublas-cu12; sys_platform == 'linux'\n"
        "nvidia-cudnn-cu12==9.*\n"
    },
    "llama_factory": {
        "pyproject.toml": """[project]
name = "tuning"
version = "1"
dependencies = ["torch>=2.4,<2.9", "peft"]
[dependency-groups]
watch = ["nvidia-ml-py3"]
""",
    },
}
# What curig is given, and what the installer is.
ARGUMENTS = {
    "sglang": (["pyproject.toml", "--extra", "all"], [".[all]"]),
    "llama_factory": ([".", "--group", "watch"], [".", "--group", "watch"]),
}

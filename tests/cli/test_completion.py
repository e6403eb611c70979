"""The script of --completion, in bash."""

import subprocess

import pytest

ASK = """eval "$1"
read -ra COMP_WORDS <<<"$2"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_WORDS[-1]=${COMP_WORDS[-1]%^}
_convoy
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("convoy t^", {"train", "test", "tune"}),
        ("convoy s^", set()),
        ("./convoy als ^", {"train", "evaluate", "recommend", "generate"}),
        ("convoy als train --im^", {"--implicit"}),
        ("convoy train solver --lo^", {"--log1p", "--loader-threads"}),
        ("convoy train --compress ^", {"none", "fp16", "bf16"}),
        ("convoy train --compress =^", {"none", "fp16", "bf16"}),
        ("convoy als train --method = c^", {"cg"}),
        ("convoy plan --net res^", {"resnet18", "resnet50"}),
        ("convoy train --data ^", set()),
        ("convoy watch -- ls --^", set()),
    ],
)
def test_commands_flags_and_values_are_offered(convoy, typed, offered):
    words = ["bash", "-c", ASK, "-", convoy.run("--completion").stdout, typed]
    assert set(subprocess.check_output(words, text=True).split()) == offered

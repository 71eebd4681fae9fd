import re

import pytest

from hedgeprobe import __version__
from hedgeprobe.cli.app import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_whose_options_exist(command, cli):
    about, options = cli(command, "--help").out.split("\nOptions:\n")
    example = about.split("Example")[1]
    assert f"hedgeprobe {command} " in example
    assert {"--json", *re.findall(r"--[\w-]+", example.split("Arguments:")[0])} <= set(options.split())
    assert not re.search(r"[{<]", about + options)


def test_the_list_of_commands_cuts_no_sentence_short(cli):
    assert "..." not in cli("--help").out.split("Commands:")[1]


def test_version(cli):
    assert cli("--version").out == f"hedgeprobe {__version__}\n"

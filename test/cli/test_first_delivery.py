"""The commands of docs/first-delivery.md, read from the page."""

import re
import shlex

from testbed.data import ROOT
from worldbrain_ros.cli.main import build_parser, main

PAGE = (ROOT / "docs" / "first-delivery.md").read_text()
COMMANDS = [
    shlex.split(line)
    for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    for line in block.replace("\\\n", " ").splitlines()
]


def test_the_table_shown_is_the_one_shipped():
    assert f"```csv\n{(ROOT / 'config/worlds/warehouse_rooms.csv').read_text()}```" in PAGE


def test_the_simulated_robot_delivers(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").symlink_to(ROOT / "config")
    for _, *words in COMMANDS:
        if words[0] == "world":
            assert main(words) == 0
        elif words[0] == "job" and "--ros" not in words:
            assert main([*words, "--state", "state"]) == 0
    said = capsys.readouterr().out
    assert "Served 3 of 3 stops." in said and "note:" not in said
    assert (tmp_path / "site.png").is_file()


def test_the_other_commands_exist():
    for program, *words in COMMANDS:
        if program == "ros2":
            assert (ROOT / "launch" / words[2]).is_file()
        else:
            assert callable(build_parser().parse_args(words).run)

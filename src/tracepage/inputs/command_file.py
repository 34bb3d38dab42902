"""`command.json`, which keeps a command's exit code in the folder of its logs and in their report."""

from pathlib import Path

import msgspec

from tracepage.inputs.log import head_of, whole
from tracepage.model.command import Command
from tracepage.model.errors import NoLog

COMMAND_FILE = "command.json"
_KEY = "tracepage_command"
_MOST_BYTES = 1000


def command_json(command: Command) -> bytes:
    return msgspec.json.encode({_KEY: command}) + b"\n"


def command_in(file: Path) -> Command | None:
    """The command that the file describes, or None if it is no `command.json`."""
    head = head_of(whole(file), _MOST_BYTES)
    if not head.lstrip(b"{ \t\r\n").startswith(f'"{_KEY}"'.encode()):
        return None
    try:
        return msgspec.json.decode(head, type=dict[str, Command])[_KEY]
    except msgspec.DecodeError as error:
        raise NoLog("the exit code in it cannot be read", str(error)) from error

"""`python -m worldbrain_ros.proof FILE` is `worldbrain verify`, with nothing installed."""

import argparse
import sys

from worldbrain_ros.proof import command
from worldbrain_ros.terminal import escape_unencodable

escape_unencodable()
parser = argparse.ArgumentParser(prog="python -m worldbrain_ros.proof", description=command.PURPOSE)
command.add_arguments(parser)
sys.exit(command.run(parser.parse_args()))

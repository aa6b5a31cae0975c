"""Prints the reference page of the checks."""

import sys

from kbdsl.verify.catalogue import reference

sys.stdout.buffer.write(reference().encode())

"""The nnp command, which a wheel holds inside this package."""

import os
import sys


def main() -> None:
    command = os.path.join(os.path.dirname(__file__), "bin", "nnp")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()

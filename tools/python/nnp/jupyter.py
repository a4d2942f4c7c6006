"""Sets nnp up for Jupyter."""

import argparse
import importlib.util
import json
import shutil
import sys
import tempfile
from pathlib import Path


def install(prefix: str | None) -> str:
    """Tells Jupyter of the kernel, for this user or under the prefix. Gives the folder."""
    from jupyter_client.kernelspec import KernelSpecManager

    # With -P, a file beside the notebook cannot take the place of a module.
    command = [sys.executable, "-P", "-m", "nnp._kernel", "-f", "{connection_file}"]
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "nnp")  # the temporary folder itself is private, and its mode would be copied
        spec.mkdir()
        (spec / "kernel.json").write_text(json.dumps({"argv": command, "display_name": "nnp", "language": "nnp"}))
        return str(KernelSpecManager().install_kernel_spec(str(spec), "nnp", user=prefix is None, prefix=prefix))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m nnp.jupyter", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    place = commands.add_parser("install", help="add the nnp kernel to Jupyter").add_mutually_exclusive_group()
    place.add_argument("--prefix", help="under this folder, and not for this user")
    place.add_argument(
        "--sys-prefix", dest="prefix", action="store_const", const=sys.prefix, help="in this environment"
    )
    course = commands.add_parser("course", help="copy the notebooks of the course to a new folder")
    course.add_argument("folder", nargs="?", default="nnp-course")
    arguments = parser.parse_args()
    try:
        if arguments.command == "course":
            shutil.copytree(Path(__file__).parent / "share" / "nnp" / "examples" / "course", arguments.folder)
            print(f"The course is in {arguments.folder}")
        elif importlib.util.find_spec("ipykernel") is None:
            sys.exit("error: the kernel needs ipykernel; `pip install ipykernel` installs it")
        else:
            print(f"The nnp kernel is in {install(arguments.prefix)}")
    except OSError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()

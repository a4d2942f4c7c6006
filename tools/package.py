"""Makes the relocatable archive and the wheel from a finished build, and compiles nothing."""

import argparse
import contextlib
import json
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel
from wheel.wheelfile import WheelFile

ROOT = Path(__file__).resolve().parent.parent
# HiGHS needs the C++ library of GCC 12. A library that asks for a newer system than this fails the build.
PLATFORM = f"manylinux_2_35_{platform.machine()}"
# The conda packages whose code or data is inside libnnp.so, the Python module or lib/nnp.
INCLUDED = """antlr-cpp-runtime bzip2 cli11 eigen fmt font-ttf-dejavu-sans-mono highs indicators libedit libhwy libpng
libstdcxx-devel_linux-64 libutf8proc libzip libzlib llvmdev nanobind ncurses nlohmann_json openssl plutovg sleef tbb
zstd"""


def install(build: Path, prefix: Path, component: str) -> None:
    command = ["cmake", "--install", str(build), "--strip", "--prefix", str(prefix), "--component", component]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def copy_licences(target: Path) -> None:
    """A list of them all, and the texts that conda's packages come with."""
    environment = Path(sys.prefix)
    lines = set()
    for path in [*environment.glob("conda-meta/*.json"), *environment.parent.glob("antlr/conda-meta/*.json")]:
        if path.name.rsplit("-", 2)[0] in INCLUDED.split():
            record = json.loads(path.read_text())
            lines.add(f"{record['name']} {record['version']}: {record['license']}\n")
            for texts in Path(record["extracted_package_dir"]).glob("info/licenses"):
                shutil.copytree(texts, target / record["name"], dirs_exist_ok=True)
    target.mkdir(exist_ok=True)
    (target / "LIST").write_text("".join(sorted(lines)))


def make_archive(prefix: Path, out: Path) -> None:
    version = subprocess.check_output([prefix / "bin" / "nnp", "--version"], text=True).split()[-1]
    name = f"nnp-{version}-linux-{platform.machine()}"
    with tarfile.open(out / f"{name}.tar.gz", "w:gz", compresslevel=4) as archive:
        archive.add(prefix, name)


def make_wheel(contents: Path, out: Path) -> None:
    """The package is in the folder already, with its compiled parts."""
    if not any(contents.glob("nnp/_core.cpython-311-*.so")):
        sys.exit("the build lacks the module for Python 3.11; `./dev package` makes it")
    settings = {"wheel.cmake": "false", "wheel.platlib": "true", "wheel.py-api": "cp311"}
    with contextlib.chdir(ROOT):
        release = Path(prepare_metadata_for_build_wheel(str(contents), {**settings})).stem
    # auditwheel packs it again, so compressing it here would be wasted.
    plain = contents.with_name(f"{release}-cp311-abi3-linux_{platform.machine()}.whl")
    with WheelFile(plain, "w", compression=zipfile.ZIP_STORED) as wheel:
        wheel.write_files(str(contents))
    # The libraries are bundled already, so this checks what they ask of the system, and gives the tag.
    auditwheel = Path(sys.prefix).with_name("wheel") / "bin" / "auditwheel"
    subprocess.run([auditwheel, "repair", "-z", "4", "--plat", PLATFORM, "--wheel-dir", out, plain], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "contents", "nnp")
        install(arguments.build, prefix, "Unspecified")
        copy_licences(prefix / "share" / "nnp" / "licenses")
        make_archive(prefix, arguments.out)
        install(arguments.build, prefix, "python")
        sources = ROOT / "tools" / "python" / "nnp"
        shutil.copytree(sources, prefix, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        make_wheel(prefix.parent, arguments.out)


if __name__ == "__main__":
    main()

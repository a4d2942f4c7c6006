"""Makes the relocatable archive and the wheel from a finished build, and compiles nothing."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The conda packages whose code or data is inside libnnp.so, the Python module or lib/nnp.
INCLUDED = """antlr-cpp-runtime bzip2 cli11 eigen fmt font-ttf-dejavu-sans-mono highs indicators libedit libpng
libstdcxx-devel_linux-64 libutf8proc libzip libzlib llvmdev nanobind ncurses nlohmann_json openssl plutovg tbb zstd"""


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


def make_wheel(source: Path, out: Path) -> None:
    """The compiled parts are already in the package's folder."""
    for name in ("pyproject.toml", "CMakeLists.txt", "LICENSE"):
        shutil.copy(ROOT / name, source)
    settings = ["--config-settings=wheel.cmake=false", "--config-settings=wheel.platlib=true"]
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, *settings, "--wheel-dir", str(out), str(source)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        package = Path("tools", "python", "nnp")
        prefix = folder / package
        install(arguments.build, prefix, "Unspecified")
        copy_licences(prefix / "share" / "nnp" / "licenses")
        make_archive(prefix, arguments.out)
        install(arguments.build, prefix, "python")
        shutil.copytree(ROOT / package, prefix, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        make_wheel(Path(folder), arguments.out)


if __name__ == "__main__":
    main()

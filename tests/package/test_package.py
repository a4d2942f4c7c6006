"""Uses the archive and the wheel as a user would: outside the checkout, and with the system's own compilers."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.metadata import Metadata
from packaging.utils import parse_wheel_filename

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
OLDEST = Path(sys.prefix).with_name("wheel")
BARE = {"PATH": "/usr/bin:/bin", "NNP_CACHE": ""}
CMAKE = shutil.which("cmake") or "cmake"
needs_compilers = pytest.mark.skipif(not shutil.which("c++", path=BARE["PATH"]), reason="needs the system's c++")


def run(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = BARE) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, ROOT / "tools" / "package.py", os.environ["NNP_BUILD"], folder, env=None)
    return folder


@pytest.fixture(scope="module")
def prefix(dist: Path) -> Path:
    (archive,) = dist.glob("*.tar.gz")
    run("tar", "-xf", archive, cwd=dist)
    return (dist / archive.name.removesuffix(".tar.gz")).rename(dist / "moved here")


def check_stands_alone(binary: Path, home: Path) -> None:
    found = run("ldd", binary)
    assert "not found" not in found
    for library in re.findall(r"=> (.*) \(", found):
        assert Path(library).resolve().is_relative_to(home) or re.match(r"(/usr)?/lib", library)
    assert "libnnp.so" in found


def test_the_archive_runs_maxcut(prefix: Path, tmp_path: Path) -> None:
    check_stands_alone(prefix / "bin" / "nnp", prefix)
    script = shutil.copy(HERE / "maxcut.nnp", tmp_path)
    assert run(prefix / "bin" / "nnp", "run", script, "--backend", "jit", cwd=tmp_path) == "12\n"


def test_the_library_exports_its_interface_alone(prefix: Path) -> None:
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", prefix / "lib" / "libnnp.so", env=None)
    declared = re.findall(r"\b(nnp_\w+)\(", (prefix / "include" / "nnp" / "c_api.h").read_text())
    assert sorted(exported.split()) == sorted(declared)


@pytest.fixture(scope="module")
def wheel(dist: Path) -> Path:
    (found,) = dist.glob("*.whl")
    return found


@pytest.fixture(scope="module")
def environment(wheel: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The oldest Python and NumPy that the wheel serves, and the wheel."""
    folder = tmp_path_factory.mktemp("environment")
    run(OLDEST / "bin" / "python", "-m", "venv", "--without-pip", folder)
    for numpy in OLDEST.glob("lib/python3.11/site-packages/numpy*"):
        (folder / numpy.relative_to(OLDEST)).symlink_to(numpy)
    run(sys.executable, "-m", "pip", "--python", folder, "install", "--no-index", "--no-compile", wheel)
    return folder


def test_an_index_would_accept_the_wheel(wheel: Path) -> None:
    _, version, _, (tag,) = parse_wheel_filename(wheel.name)
    assert re.fullmatch(r"cp311-abi3-manylinux_2_\d+_\w+", str(tag))
    assert wheel.stat().st_size < 100e6
    with zipfile.ZipFile(wheel) as archive:
        about = zipfile.Path(archive, f"nnp-{version}.dist-info/")
        metadata = Metadata.from_email((about / "METADATA").read_bytes(), validate=True)
        assert f"Tag: {tag}\n" in (about / "WHEEL").read_text()
        assert (about / "licenses" / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert metadata.description_content_type == "text/markdown"
    assert metadata.description.strip() == (ROOT / "README.md").read_text().strip()


def test_the_wheel_runs_maxcut_on_the_oldest_python(environment: Path, tmp_path: Path) -> None:
    for module in environment.glob("lib/python3.11/site-packages/nnp/_core.*.so"):
        check_stands_alone(module, environment)
    script = shutil.copy(HERE / "maxcut.nnp", tmp_path)
    assert run(environment / "bin" / "nnp", "run", script, cwd=tmp_path) == "12\n"
    program = "import nnp; print(nnp.Session('maxcut.nnp').best.side.shape)"
    assert run(environment / "bin" / "python", "-c", program, cwd=tmp_path) == "12\n(10,)\n"


def test_the_same_wheel_serves_later_pythons(environment: Path, tmp_path: Path) -> None:
    (tmp_path / "nnp").symlink_to(environment / "lib" / "python3.11" / "site-packages" / "nnp")
    program = "import nnp; print(nnp.RBM(2).fit_transform([[1]]).shape, nnp._core.__file__)"
    assert run(sys.executable, "-B", "-c", program, cwd=tmp_path) == f"(1, 2) {tmp_path}/nnp/_core.abi3.so\n"


def test_the_wheel_holds_the_course(environment: Path, tmp_path: Path) -> None:
    run(environment / "bin" / "python", "-m", "nnp.jupyter", "course", cwd=tmp_path)
    copied, kept = (
        sorted(path.name for path in folder.glob("*.ipynb"))
        for folder in (tmp_path / "nnp-course", ROOT / "examples" / "course")
    )
    assert copied == kept != []


def build_example(name: str, prefix: Path, folder: Path) -> None:
    source = shutil.copytree(prefix / "share" / "nnp" / "examples" / "embedding" / name, folder / "source")
    flags = [f"-DCMAKE_{language}_FLAGS=-Wall -Wextra -Werror" for language in ("C", "CXX")]
    tools = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}", "-DCMAKE_INSTALL_PREFIX=/nowhere"]
    run(CMAKE, "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *tools, *flags)
    run(CMAKE, "--build", folder)


@needs_compilers
def test_the_library_example(prefix: Path, tmp_path: Path) -> None:
    build_example("library", prefix, tmp_path)
    assert re.match(r"cut 6:( [+-]1){7}\nas expected, error: .*side\[0\]", run(tmp_path / "cut"))


@needs_compilers
def test_the_kernel_example(prefix: Path, tmp_path: Path) -> None:
    build_example("kernel", prefix, tmp_path)
    assert run(tmp_path / "kernels") == "###\n.#.\n.#.\ncut 20\n"
    assert "nnp" not in run("ldd", tmp_path / "kernels")

    script = tmp_path / "source" / "networks.nnp"
    script.write_text(script.read_text().replace("/ 2 for", "for"))
    run(CMAKE, "--build", tmp_path)
    assert run(tmp_path / "kernels").endswith("cut 40\n")


@needs_compilers
def test_the_cpp_interface(prefix: Path, tmp_path: Path) -> None:
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lnnp"]
    run("c++", "-std=c++17", HERE / "library_check.cpp", *flags, "-o", tmp_path / "check")
    run(tmp_path / "check")

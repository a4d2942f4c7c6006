"""Uses the archive and the wheel as a user would: outside the checkout, and with the system's own compilers."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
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


def test_the_wheel_runs_maxcut(dist: Path, tmp_path: Path) -> None:
    (wheel,) = dist.glob("*-abi3-linux_*.whl")
    python = tmp_path / "venv" / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", python.parents[1])
    run(python, "-m", "pip", "install", "--no-index", "--no-compile", wheel)
    (module,) = tmp_path.glob("venv/lib/*/site-packages/nnp/_core.*.so")
    check_stands_alone(module, tmp_path)
    script = shutil.copy(HERE / "maxcut.nnp", tmp_path)
    assert run(python.with_name("nnp"), "run", script, cwd=tmp_path) == "12\n"
    program = "import nnp; print(nnp.Session('maxcut.nnp').best.side.shape, nnp.RBM(2).fit_transform([[1]]).shape)"
    assert run(python, "-c", program, cwd=tmp_path) == "12\n(10,) (1, 2)\n"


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

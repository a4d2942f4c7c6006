"""Links what `nnp compile` writes into C99 programs, and compares their answers with a script's, bit for bit."""

import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from kernels import CC, HERE, NNP, STRICT, answers_of, compile_all, compile_kernel, link_and_run, run


@pytest.fixture(scope="module")
def objects(tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    return compile_all(tmp_path_factory.mktemp("portable"))


def test_portable_code_has_the_bits_of_the_script(objects: list[Path], expected: list[list[float]]) -> None:
    assert link_and_run(objects[0].parent, objects) == expected


def test_native_code_has_the_bits_of_the_script(tmp_path: Path, expected: list[list[float]]) -> None:
    assert link_and_run(tmp_path, compile_all(tmp_path, "--cpu", "native")) == expected


@pytest.mark.skipif(not shutil.which("qemu-aarch64"), reason="needs qemu-aarch64, from qemu-user")
def test_aarch64_code_has_the_bits_of_the_script(tmp_path: Path, expected: list[list[float]]) -> None:
    kernels = compile_all(tmp_path, "--target", "aarch64-linux-gnu")
    bare = [
        "--no-default-config",
        "--target=aarch64-linux-gnu",
        "-ffreestanding",
        "-nostdlib",
        "-static",
        "-fuse-ld=lld",
    ]
    run("clang", *bare, "-I", tmp_path, HERE / "check.c", HERE / "bare_arm.c", *kernels, "-o", tmp_path / "check")
    assert answers_of(["qemu-aarch64", tmp_path / "check"]) == expected


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64, from qemu-user")
def test_portable_code_runs_on_the_first_x86_64(objects: list[Path], expected: list[list[float]]) -> None:
    link_and_run(objects[0].parent, objects)
    assert answers_of(["qemu-x86_64", "-cpu", "Opteron_G1", objects[0].parent / "check"]) == expected


def test_objects_need_nothing_and_keep_only_what_the_cpu_is(objects: list[Path]) -> None:
    for path in objects:
        symbols = [line.split()[-2:] for line in run("nm", path).splitlines()]
        assert {kind for kind, _ in symbols} <= {"T", "t", "r", "b"}
        assert all(name.startswith(f"{path.stem}_") for kind, name in symbols if kind == "T")
        mutable = re.findall(r"\.t?(?:data|bss)\S* +(\w+)", run("objdump", "--section-headers", path))
        assert sum(int(size, 16) for size in mutable) <= 1


def test_headers_are_cpp_too(objects: list[Path]) -> None:
    run(CC, "-x", "c++", "-fsyntax-only", *STRICT[1:], *(path.with_suffix(".h") for path in objects))


def test_every_kind_of_output_works(objects: list[Path], expected: list[list[float]], tmp_path: Path) -> None:
    others = {"adder": ".a", "letters": ".so", "cut": ".s", "roster": ".ll"}
    for path in objects:
        shutil.copy(path.with_suffix(".h"), tmp_path)
    kernels = [
        compile_kernel(path.stem, tmp_path / (path.stem + others[path.stem])) if path.stem in others else path
        for path in objects
    ]
    flags = ["-Wno-override-module", f"-Wl,-rpath,{tmp_path}", "-I", str(tmp_path)]
    run("clang", *flags, HERE / "check.c", HERE / "hosted.c", *kernels, "-o", tmp_path / "check")
    assert answers_of([tmp_path / "check"]) == expected


def test_a_ladder_has_a_row_for_each_rung(tmp_path: Path) -> None:
    script = tmp_path / "ladder.nnp"
    script.write_text(
        "network Ring { units s[5] : spin; s[i] <-> s[(i + 1) % 5] = 1 for i in 0..5 }\n"
        "schedule Mix { repeat 4 { update all by cluster at [1, 3]; exchange }; record q = s * twin(s) }\n"
        "let result = run(Ring, Mix, chains = 3)\n"
        "print(flatten(transpose(result.states, [1, 0, 2])), flatten(transpose(result.q, [1, 0, 2, 3])))\n"
    )
    run(NNP, "compile", script, "--network", "Ring", "--schedule", "Mix", "--chains", "3", "-o", tmp_path / "k.so")
    header = (tmp_path / "k.h").read_text()
    assert re.search(r"k_RUNGS +2", header, re.IGNORECASE)
    states, numbers = (ctypes.c_int8 * 30)(), (ctypes.c_double * 30)()
    workspace = (ctypes.c_double * 100_000)()
    assert ctypes.CDLL(str(tmp_path / "k.so")).k_run(ctypes.c_uint64(0), None, states, numbers, workspace) == 0
    assert [*states, *numbers] == [int(word) for word in re.findall(r"-?\d", run(NNP, "run", script))]


def test_names_and_text_do_no_harm(tmp_path: Path) -> None:
    script = tmp_path / "odd ??.nnp"
    script.write_text("network int { units class, int, größe, gr_xC3_xB6_xC3_x9Fe, UNITS : spin; class <-> int = 2 }")
    expression = '["*/ oops /* ??/",\nint][1] # \\'
    run(NNP, "compile", script, "--network", expression, "-o", tmp_path / "my-net.o", "--name", "class")
    (tmp_path / "main.c").write_text(
        '#include "my-net.h"\n'
        "int main(void) {\n"
        "  const int8_t state[CLASS_UNITS] = {1, 1, 1, 1, 1};\n"
        "  return class_energy(state) != -2 || CLASS_FIRST_int != 1 || CLASS_FIRST_gr_xC3_xB6_xC3_x9Fe != 2;\n"
        "}\n"
    )
    run(CC, *STRICT, "main.c", "my-net.o", "-o", "main", cwd=tmp_path)
    run(tmp_path / "main")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--network Cut -o k.exe", 2, "must end in .o, .a, .so, .ll, .s, .c or .cu"),
        ("--network Cut -o 2-k.o", 2, "`2-k` cannot start the name of a C function"),
        ("--network Cut -o mine.o", 2, "`mine.h` would be overwritten, and nnp did not write it"),
        ("--network Cut -o k.c --cpu native", 2, "give the target and the cpu to its compiler"),
        ("--network Cut -o k.cu", 2, "a .cu file needs --schedule"),
        ("--network Latch -o k.c --weights", 1, "`Latch` has directed ones"),
        ("--network Rota --schedule Cool(3) -o k.c --weights", 1, "cannot be set at run time with constraints"),
        ("--network Cut -o k.o --chains 2", 2, "--chains needs --schedule"),
        ("--network Cut -o k.o --schedule Gibbs --chains 0", 2, "--chains must be at least 1"),
        ("--network Cut -o k.o --cpu abacus", 2, "`abacus` is not a cpu of"),
        ("--network Cut -o k.o --target riscv64", 2, "x86_64 and aarch64, not for `riscv64`"),
        ("--network Cut -o k.o --target x86_64-linux --cpu pentium4", 2, "`pentium4` is not a cpu of x86_64"),
        ("--network Cut -o k.o --target x86_64-linux-gnux32", 2, "`x86_64-linux-gnux32` is none of them"),
        ("--network Cut -o k.o --target aarch64-linux-gnu-coff", 2, "is none of them"),
        ("--network Cutt -o k.o", 1, "did you mean `Cut`?"),
        ("--network 1+2 -o k.o", 1, "expected a network, but this is a number\n --> --network:1:1"),
        ("--network RBM(3,2) -o k.o", 1, "`RBM` has weights that were never learned"),
        ("--network train(RBM(2,2),as_ratings([[0,1]])) -o k.o", 1, "`RBM` learned from ratings"),
        ("--network Cut --schedule Cut -o k.o", 1, "expected a schedule"),
        ("--network Latch --schedule Gibbs -o k.o", 1, "`Latch` is a circuit, so it takes no --schedule"),
        ("--network Cut --schedule Gibbs --chains 99999999999999 -o k.o", 1, "limit"),
        ("--network Cut -o k.so --linker no-such-linker", 1, "`no-such-linker` is not found"),
        ("--network Cut -o k.so --linker false", 1, "the linker `false` failed"),
        ("--network Cut -o missing/k.o", 1, "missing/k.o"),
    ],
)
def test_refusals_are_clear_and_write_nothing(arguments: str, status: int, message: str, tmp_path: Path) -> None:
    (tmp_path / "mine.h").write_text("int mine;\n")
    command = [NNP, "compile", str(HERE / "networks.nnp"), *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status
    assert message in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"mine.h": "int mine;\n"}


def test_the_first_program_of_the_manual_builds_and_runs(tmp_path: Path) -> None:
    page = (HERE.parents[1] / "docs" / "embedding.md").read_text(encoding="utf-8")
    script, program, commands = (re.findall(rf"```{kind}\n(.*?)```", page, re.S)[0] for kind in ("nnp", "c", "sh"))
    (tmp_path / "maxcut.nnp").write_text(script)
    (tmp_path / "main.c").write_text(program)
    printed = run("bash", "-ec", f'nnp() {{ "$NNP" "$@"; }}; cc() {{ command "$CC" "$@"; }}\n{commands}', cwd=tmp_path)
    assert printed.splitlines() == re.findall(r"# expect: (.*)", commands)

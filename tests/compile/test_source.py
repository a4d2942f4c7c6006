"""The .c and .cu files of `nnp compile`, and weights that are set at run time."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from kernels import CC, HERE, NNP, STRICT, answers_of, compile_all, compile_kernel, run

NODE = os.environ["NODE"]
BARE = ["clang", "--no-default-config", "-ffreestanding", "-nostdlib", "-fuse-ld=lld", *STRICT[:1]]
ARM_SUPPORT = sorted(Path("/usr/lib/gcc-cross/arm-linux-gnueabihf").glob("*/libgcc.a"))
WEB = HERE.parent.parent / "examples" / "embedding" / "web"

WASM_HOST = """
const bytes = require("fs").readFileSync(process.argv[1]);
const write_text = (text, size) => process.stdout.write(Buffer.from(exported.memory.buffer.slice(text, text + size)));
const exported = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { write_text } }).exports;
"""


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    return ["-I", folder, HERE / "check.c", *compile_all(folder, ending=".c")]


# By its own default gcc would fuse what must round twice.
@pytest.mark.parametrize("compiler", [[CC, *STRICT, "-O0"], ["gcc", *STRICT[1:], "-O1", "-fexpensive-optimizations"]])
def test_c_has_the_bits_of_the_script(compiler, sources, expected, tmp_path):
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    run(*compiler, "-march=native", *sources, HERE / "hosted.c", "-o", tmp_path / "check")
    assert answers_of([tmp_path / "check"]) == expected


@pytest.mark.skipif(not shutil.which(NODE), reason="needs Node.js")
def test_c_has_them_as_webassembly(sources, expected, tmp_path):
    exports = "-Wl,--no-entry,--export=check,--import-undefined,-z,stack-size=1048576"
    run(*BARE, "--target=wasm32", exports, *sources, "-o", tmp_path / "check.wasm")
    assert answers_of([NODE, "-e", WASM_HOST + "exported.check()", tmp_path / "check.wasm"]) == expected


@pytest.mark.skipif(not (shutil.which("qemu-arm") and ARM_SUPPORT), reason="needs qemu-arm and libgcc for armhf")
def test_c_has_them_on_32_bit_arm(sources, expected, tmp_path):
    target = ["--target=armv7a-linux-gnueabihf", "-mfpu=vfpv4", "-static"]
    run(*BARE, *target, *sources, HERE / "bare_arm.c", ARM_SUPPORT[-1], "-o", tmp_path / "check")
    assert answers_of(["qemu-arm", tmp_path / "check"]) == expected


@pytest.mark.skipif(not shutil.which(NODE), reason="needs Node.js")
def test_the_web_page_recalls_a_letter(tmp_path):
    shutil.copytree(WEB, tmp_path, dirs_exist_ok=True)
    run("env", f"NNP={NNP}", "sh", tmp_path / "build")
    calls = """
        const cells = exported.side() ** 2, view = (place) => new Int8Array(exported.memory.buffer, place, cells);
        const letter = view(exported.pattern(1)).slice();
        view(exported.drawing()).set(letter.map((spin, cell) => (cell % 7 ? spin : -spin)));
        console.log(String(view(exported.frame(exported.settle() - 1))) == String(letter), new Set(letter).size);
    """
    assert run(NODE, "-e", WASM_HOST + calls, tmp_path / "memory.wasm") == "true 2\n"


def test_the_square_root_rounds_as_ieee_says(tmp_path):
    source = compile_kernel("adder", tmp_path / "root.c")
    source.write_text(source.read_text() + "double root(double a) { return square_root(a); }\n")
    run(CC, "-shared", "-fPIC", source, "-o", tmp_path / "root.so")
    root = ctypes.CDLL(tmp_path / "root.so").root
    root.argtypes, root.restype = [ctypes.c_double], ctypes.c_double
    drawn = np.random.default_rng(1).integers(0, 0x7FF0 << 48, 5000, dtype=np.uint64).view(np.float64)
    numbers = [*drawn, *drawn[:50] % 1e-310, 0, 1, 2, 4, np.nextafter(4, 0), 5e-324, np.finfo(float).max, np.inf]
    assert [root(number) for number in numbers] == list(np.sqrt(numbers))


def test_a_source_file_of_the_users_own_is_kept(tmp_path):
    (tmp_path / "main.c").write_text("int mine;\n")
    with pytest.raises(AssertionError, match="would be overwritten, and nnp did not write it"):
        compile_kernel("adder", tmp_path / "main.c")
    assert (tmp_path / "main.c").read_text() == "int mine;\n"


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


def numbers_in(printed):
    return [float(word) for word in re.split(r"[\[\],\s]+", printed) if word]


def test_cuda_has_the_bits_of_a_script_on_a_gpu(tmp_path, monkeypatch):
    source = compile_kernel("glass", tmp_path / "glass.cu")
    if shutil.which("nvcc"):
        run("nvcc", "-ccbin", "/usr/bin/g++", "-c", "-Werror", "all-warnings", source, "-o", tmp_path / "glass.o")
    (tmp_path / "host.cpp").write_text(re.sub(r"(\w+)<<<.*>>>\(", r"launch(\1, ", source.read_text()))
    library = tmp_path / "glass.so"
    run(f"{CC}++", "-shared", "-fPIC", "-include", HERE / "cuda_on_host.h", tmp_path / "host.cpp", "-o", library)

    script = tmp_path / "script.nnp"
    script.write_text(f"""use "{HERE / "networks.nnp"}"
        let result = run(Glass, Watch, chains = 37, clamp = [if unit == 2 {{ 1 }} else {{ ? }} for unit in 0..20])
        print(flatten(result.chains), flatten(concatenate([result.m, result.first], axis = 1)))""")
    printed = run(NNP, "run", script, "--seed", "5", "--device", "cuda", "--backend", "interp")
    clamp = np.tile(np.where(np.arange(20) == 2, 1, -128).astype(np.int8), 37)
    states, numbers = np.zeros(37 * 3 * 20, np.int8), np.zeros(37 * 9)
    launcher = ctypes.CDLL(library).glass_run
    arguments = ctypes.c_uint64(5), None, pointer(clamp), pointer(states), pointer(numbers)
    assert launcher(*arguments) == 0
    assert [*states, *numbers] == numbers_in(printed)
    monkeypatch.setenv("NO_DEVICE_MEMORY", "1")
    assert launcher(*arguments) == -2
    clamp[0] = 3
    assert launcher(*arguments) == -1


def test_weights_that_are_set_at_run_time_decide_energies_features_and_samples(tmp_path):
    script = tmp_path / "small.nnp"
    script.write_text("""
        network Small { visible v[3] : spin bias 1; hidden h[2] : binary; v <-> h = [[1, 2], [3, 4], [5, 6]] }
        schedule Mix { repeat 30 { update all by gibbs } }""")
    options = ["--network", "Small", "--schedule", "Mix", "--chains", "20000", "--weights"]
    run(NNP, "compile", script, *options, "-o", tmp_path / "k.so")
    kernel = ctypes.CDLL(tmp_path / "k.so")
    kernel.k_energy.restype = ctypes.c_double
    workspace = np.zeros(int(re.search(r"WORKSPACE_BYTES (\d+)", (tmp_path / "k.h").read_text())[1]), np.uint8)
    weights, ends = np.zeros(11), np.zeros((11, 2), np.uint32)
    kernel.k_weights(pointer(weights), pointer(ends))
    assert list(weights) == [1, 1, 1, 0, 0, 1, 2, 3, 4, 5, 6]

    weights = np.random.default_rng(2).normal(0, 0.5, 11)
    states = ((np.arange(32)[:, None] >> np.arange(5) & 1) * [2, 2, 2, 1, 1] - [1, 1, 1, 0, 0]).astype(np.int8)
    energies = -np.hstack([states, states[:, ends[5:, 0]] * states[:, ends[5:, 1]]]) @ weights
    found = [kernel.k_energy(pointer(weights), pointer(state), pointer(workspace)) for state in states]
    assert found == pytest.approx(energies)

    row, features = np.array([1.0, -1, 1]), np.zeros(2)
    kernel.k_features(pointer(weights), ctypes.c_size_t(1), pointer(row), pointer(features), pointer(workspace))
    assert features == pytest.approx(1 / (1 + np.exp(-weights[3:5] - row @ weights[5:].reshape(3, 2))))

    samples = np.zeros((20000, 5), np.int8)
    arguments = pointer(weights), ctypes.c_uint64(1), None, pointer(samples), pointer(workspace)
    assert kernel.k_run(*arguments) == 0
    wanted = 20000 * np.exp(-energies) / np.exp(-energies).sum()
    assert np.all(abs(np.bincount((samples > 0) @ 2 ** np.arange(5), minlength=32) - wanted) < 5 * np.sqrt(wanted) + 1)
    weights[7] = np.inf
    assert kernel.k_run(*arguments) == -1

"""NumPy and nnp read each other's files."""

import gzip
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

NNP = os.environ["NNP"]


class NumPyTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_script(self, script: str, status: int = 0) -> str:
        (self.folder / "a.nnp").write_text(script, encoding="utf-8")
        done = subprocess.run([NNP, "run", "a.nnp"], cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def test_every_type_order_and_layout_comes_back(self) -> None:
        numbers = np.arange(24).reshape(2, 3, 4)
        arrays = {"scalar": np.array(1.5), "empty": np.zeros((0, 3)), "flags": numbers % 3 == 0}
        arrays["words"] = np.asfortranarray([["Zoë", ""], ["𝄞", "a,b"]], dtype=">U3")
        arrays["odd"] = np.array([np.nan, -np.inf, 6e-8, -0.1], dtype=np.float16)
        for kind in "bBhHiIlLefdg":
            for order in "<>":
                values = (numbers if kind.isupper() else numbers - 9).astype(order + kind)
                arrays[f"c{len(arrays)}"] = values
                arrays[f"f{len(arrays)}"] = np.asfortranarray(values)
        np.savez_compressed(self.folder / "in.npz", allow_pickle=False, **arrays)
        self.run_script('save(load("in.npz"), "out.npz")')
        with np.load(self.folder / "out.npz") as saved:
            self.assertEqual(list(saved), list(arrays))
            for name, array in arrays.items():
                self.assertEqual(saved[name].shape, array.shape, name)
                np.testing.assert_array_equal(saved[name], array, name)
            self.assertEqual(saved["flags"].dtype, bool)

    def test_integers_that_a_double_would_round_are_text(self) -> None:
        arrays = {
            "signed": np.asfortranarray([[-(2**53) - 1, 7], [-(2**63), 0]], dtype=">i8"),
            "unsigned": np.array([2**64 - 1, 2**64 - 2], dtype="u8"),
        }
        np.savez(self.folder / "in.npz", exact=np.array([-(2**63), 2**53, 10**18]), **arrays)
        self.run_script('save(load("in.npz"), "out.npz")')
        with np.load(self.folder / "out.npz") as saved:
            self.assertEqual(saved["exact"].tolist(), [-(2**63), 2**53, 10**18])
            for name, array in arrays.items():
                self.assertEqual(saved[name].tolist(), array.astype(str).tolist())

    def test_each_version_of_npy_is_read_gzipped(self) -> None:
        for version in (1, 2, 3):
            with gzip.open(self.folder / f"{version}.npy.gz", "wb") as out:
                np.lib.format.write_array(out, np.array([version, 0.1]), (version, 0))
        self.run_script('save([load("{v}.npy.gz") for v in 1..4], "all.csv.gz")')
        np.testing.assert_array_equal(
            np.loadtxt(self.folder / "all.csv.gz", delimiter=","), [[1, 0.1], [2, 0.1], [3, 0.1]]
        )

    def test_what_is_not_numbers_or_text_is_refused(self) -> None:
        for array, cause in [
            (np.array([{}]), "pickled"),
            (np.array([1j]), "complex"),
            (np.zeros(1, dtype=[("shape", "f8")]), "structured"),
            (np.zeros(1, dtype="M8[s]"), "neither numbers nor text"),
        ]:
            np.save(self.folder / "a.npy", array)
            self.assertIn(cause, self.run_script('print(load("a.npy"))', status=1))

    def test_numpy_opens_a_network_and_may_edit_it(self) -> None:
        self.run_script('network N { units a, b : spin bias 2; a <-> b = 3 }\nsave(N, "n.npz")')
        with np.load(self.folder / "n.npz") as saved:
            members = dict(saved)
        self.assertEqual(members["nnp_network_format"], 1)
        self.assertEqual(list(members["groups/names"]), ["a", "b"])
        members["biases"] = members["biases"] * [1, -1]
        np.savez(self.folder / "n.npz", **members)
        self.run_script('assert(energy(load_network("n.npz"), [1, -1]) == -1)')

"""Pictures and access lists, which take Python to make."""

import errno
import os
import struct
import zlib
from pathlib import Path

import nnp
import numpy as np
import pytest
from numpy.typing import NDArray

# Adam7: the first row and column of each pass, and their steps.
PASSES = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def png(samples: NDArray[np.int64], depth: int, is_interlaced: bool) -> bytes:
    height, width, channels = samples.shape
    parts = [samples[y::down, x::across] for y, x, down, across in PASSES] if is_interlaced else [samples]
    bits = np.arange(depth)[::-1]
    rows = [b"\0" + np.packbits(row[..., None] >> bits & 1).tobytes() for part in parts if part.size for row in part]
    header = struct.pack(">IIBBBBB", width, height, depth, [0, 4, 2, 6][channels - 1], 0, 0, is_interlaced)
    gamma = struct.pack(">I", 100000)
    chunks = [(b"IHDR", header), (b"gAMA", gamma), (b"IDAT", zlib.compress(b"".join(rows))), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data)) for kind, data in chunks
    )


@pytest.mark.parametrize("is_interlaced", [False, True])
@pytest.mark.parametrize(
    ("channels", "depth"), [(1, 1), (1, 2), (1, 4), *((c, d) for c in (1, 2, 3, 4) for d in (8, 16))]
)
def test_ink_is_what_a_png_stores(tmp_path: Path, channels: int, depth: int, is_interlaced: bool) -> None:
    samples = np.random.default_rng(1).integers(2**depth, size=(11, 9, channels))
    (tmp_path / "a.png").write_bytes(png(samples, depth, is_interlaced))
    levels = samples / (2**depth - 1)
    grey = levels[..., 0] if channels < 3 else levels[..., :3] @ [0.299, 0.587, 0.114]
    opacity = levels[..., -1] if channels % 2 == 0 else 1
    np.testing.assert_allclose(nnp.Session().load(tmp_path / "a.png"), (1 - grey) * opacity, atol=1e-12)


ACCESS = "system.posix_acl_access"


def let_one_user_in(path: Path, attribute: str) -> bytes:
    anyone = 0xFFFFFFFF
    entries = [(1, 7, anyone), (2, 6, 1234), (4, 0, anyone), (16, 6, anyone), (32, 0, anyone)]
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, attribute, access_list)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        pytest.skip("this file system has no access lists")
    return access_list


def test_a_save_keeps_the_access_list(tmp_path: Path) -> None:
    file = tmp_path / "private.csv"
    file.touch()
    access_list = let_one_user_in(file, ACCESS)
    nnp.Session().save([1, 2], file)
    assert (file.read_text(), os.getxattr(file, ACCESS)) == ("1\n2\n", access_list)


def test_a_save_takes_no_access_list_from_the_folder(tmp_path: Path) -> None:
    file = tmp_path / "private.csv"
    file.touch(0o640)
    let_one_user_in(tmp_path, "system.posix_acl_default")
    nnp.Session().save([1, 2], file)
    assert ACCESS not in os.listxattr(file)
    assert file.stat().st_mode & 0o777 == 0o640


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to act as another user")
def test_a_group_that_cannot_be_kept_passes_on_no_access(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o777)
    file = Path("shared.csv")
    file.touch()
    os.chown(file, 1234, 4321)
    file.chmod(0o664)
    save = nnp.Session().save
    os.seteuid(1234)
    try:
        save([1, 2], file)
    finally:
        os.seteuid(0)
    assert (file.stat().st_gid, file.stat().st_mode & 0o777) == (os.getegid(), 0o644)

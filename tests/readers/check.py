"""Checks that scipy, NumPy, PETSc and lyncs_io read what relama writes.

    RELAMA_PEERS=1 scripts/dev python3 tests/readers/check.py [mpirun -n 4] "$PWD/target/debug/relama"
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import lyncs_io
import numpy as np
import scipy.io
import scipy.sparse

random = np.random.default_rng(1)


def convert(*words):
    subprocess.run([*sys.argv[1:], "convert", *words], check=True, stdout=subprocess.DEVNULL)
    return words[1]


def same(what, found, expected, tolerance=0.0):
    assert found.shape == expected.shape and abs(found - expected).max() <= tolerance, what
    print("ok:", what)


def matrices():
    for kind in [complex, float]:
        a = scipy.sparse.random(61, 47, 0.1, dtype=kind, rng=random)
        x = random.normal(size=47) * (1 + 2j if kind is complex else 1)
        scipy.io.mmwrite("a.mtx", a, precision=17)
        np.save("x.npy", x)
        for name in ["b.mtx", "b.mtx.gz"]:
            same(f"scipy reads {name}, {kind.__name__}", scipy.io.mmread(convert("a.mtx", name)), a)
        same("scipy reads a vector", scipy.io.mmread(convert("x.npy", "x.mtx"))[:, 0], x)
        same("NumPy reads a vector", np.load(convert("x.mtx", "y.npy")), x)

    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "PETSc"], text=True).split()
    subprocess.run(["mpicc", Path(__file__).with_name("load.c"), "-o", "load", *flags], check=True)
    inputs = [convert("a.mtx", "a.petsc"), convert("x.npy", "x.petsc")]
    subprocess.run(["./load", *inputs, "product", "dense"], check=True)
    same("PETSc multiplies a Mat and a Vec", np.load(convert("product", "y.npy")), a @ x, 1e-14)
    same("PETSc's dense copy", scipy.io.mmread(convert("dense", "b.mtx")).toarray(), a.toarray())


def fields():
    shape = (8, 6, 4, 2, 4, 3, 3)
    links = random.normal(size=shape) + 1j * random.normal(size=shape)
    np.save("u.npy", links)
    for bits, expected in [("64", links), ("32", links.astype(np.complex64))]:
        name = convert("u.npy", "u.ildg", "--precision", bits)
        same(f"lyncs_io reads ILDG of {bits} bits", lyncs_io.load(name, format="lime"), expected)
        same("NumPy reads a field", np.load(convert(name, "v.npy")), expected)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    matrices()
    fields()

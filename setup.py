"""Builds the one compiled module. Neither TensorFlow nor its headers are needed for that."""

from glob import glob

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

NATIVE = "src/tightflow/_src/native"

eager = Extension(
    "tightflow._src.native._eager",
    [f"{NATIVE}/_eager.pyx"],
    depends=[*glob(f"{NATIVE}/*.pxi"), *glob(f"{NATIVE}/*.h")],
    include_dirs=[numpy.get_include(), NATIVE],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    extra_compile_args=["-O2", "-g0"],
)

setup(ext_modules=cythonize([eager]))

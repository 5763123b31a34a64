"""NumPy's arrays, to and from those of the npz files. Shapes are as `verify --json` gives them."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Shape = list[Any] | dict[str, Any]

PREFIXES = {"s": "int", "u": "uint", "f": "float", "bf": "bfloat", "c": "complex"}


def dtype_of(element: str) -> np.dtype[Any]:
    if not (parts := re.fullmatch(r"([a-z]+)(\d+)(e.*)?", element)):
        return np.dtype(bool)
    name = PREFIXES[parts[1]] + parts[2] + (f"_{parts[3]}" if parts[3] else "")
    return np.dtype(getattr(ml_dtypes, name, name))


def array_shapes(shape: Shape) -> list[dict[str, Any]]:
    if isinstance(shape, list):
        return [leaf for element in shape for leaf in array_shapes(element)]
    return [] if shape["type"] == "token" else [shape]


def nested(shape: Shape, arrays: Iterator[NDArray[Any]]) -> Any:
    if isinstance(shape, list):
        return tuple(nested(element, arrays) for element in shape)
    return None if shape["type"] == "token" else next(arrays)


def save(path: Path, values: Sequence[Any], parameters: Shape) -> None:
    """A value that has a dtype must have the parameter's, since the file may not keep it."""
    shapes = array_shapes(parameters)
    if len(values) != len(shapes):
        raise TypeError(f"the module takes {len(shapes)} arrays, and {len(values)} were given")
    arrays = []
    for i, (value, shape) in enumerate(zip(values, shapes, strict=True)):
        dtype = dtype_of(shape["type"])
        is_whole = shape["type"][0] in "sup"
        if not hasattr(value, "dtype") and (isinstance(value, int) or not is_whole):
            number, value = value, np.asarray(value, dtype)
            if is_whole and int(value) != number:
                raise TypeError(f"array {i} is {number}, which {dtype} cannot hold")
        array = np.asarray(value)
        if array.dtype != dtype:
            raise TypeError(f"array {i} is {array.dtype}, and the module takes {dtype}")
        is_numpys = dtype.type.__module__ == "numpy"
        arrays.append(array if is_numpys else array.view(f"V{dtype.itemsize}"))
    np.savez(path, *arrays)


def save_sizes(path: Path, values: Sequence[Any]) -> None:
    """Only the arrays' headers, which are enough to decide a module's symbolic sizes."""
    with zipfile.ZipFile(path, "w") as archive:
        for i, value in enumerate(values):
            header = {"descr": "|b1", "fortran_order": False, "shape": np.shape(value)}
            with archive.open(f"arr_{i}.npy", "w") as member:
                np.lib.format.write_array_header_1_0(member, header)


def load(path: Path, result: Shape) -> list[NDArray[Any]]:
    types = [dtype_of(shape["type"]) for shape in array_shapes(result)]
    with np.load(path) as archive:
        return [archive[f"arr_{i}"].view(dtype) for i, dtype in enumerate(types)]

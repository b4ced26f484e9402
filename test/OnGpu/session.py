"""A model of one f32 input and one output, through pirc.h: the archive has no Python module."""

import ctypes
from ctypes import byref, c_char_p, c_size_t, c_void_p, py_object

import numpy as np

capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Session:
    def __init__(self, library, path, **options):
        self.library, model, self.session = ctypes.CDLL(library), c_void_p(), c_void_p()
        words = [str(word).encode() for pair in options.items() for word in pair]
        self.call("ModelLoad", bytes(path), (c_char_p * (len(words) + 1))(*words), byref(model))
        self.call("SessionCreate", model, byref(self.session))

    def call(self, name, *arguments):
        function, describe = getattr(self.library, f"pirc{name}"), self.library.pircErrorMessage
        function.restype, describe.restype = c_void_p, c_char_p
        if error := function(*arguments):
            raise RuntimeError(describe(c_void_p(error)).decode())

    def run(self, x, out):
        """Both are NumPy's arrays."""
        capsules = [np.asarray(each).__dlpack__() for each in (x, out)]
        x, out = (c_void_p(capsule_pointer(each, b"dltensor")) for each in capsules)
        self.call("SessionRunInto", self.session, x, c_size_t(1), out, c_size_t(1))

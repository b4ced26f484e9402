"""Plugs pirc into other packages. Each of them is imported only by its `register`."""

from . import paddleocr, rapidocr

__all__ = ["paddleocr", "rapidocr"]

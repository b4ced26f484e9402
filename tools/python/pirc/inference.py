"""A drop-in for `paddle.inference`. See docs/python.md for what differs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._config import Config, Numbered, PrecisionType, refused
from ._core import Error, version
from ._model import Model, Session, TensorSpec
from ._resizable import Arrays, Resizable

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "XpuConfig",
    "convert_to_mixed_precision",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]


class DataType(Numbered):
    FLOAT32 = "f32", 0
    INT64 = "i64", 1
    INT32 = "i32", 2
    UINT8 = "u8", 3
    INT8 = "i8", 4
    FLOAT16 = "f16", 5
    BOOL = "bool", 6
    FLOAT64 = "f64", 7
    BFLOAT16 = "bf16", 8


class PlaceType(Numbered):
    UNK = 1, -1
    CPU = 2, 0
    GPU = 3, 1
    XPU = 4, 2
    CUSTOM = 5, 4


class Tensor:
    """A handle to a predictor's input or output, which stays valid from run to run."""

    def __init__(self, spec: TensorSpec) -> None:
        self._spec, self._shape = spec, list(spec.shape)
        self._array: Any = None

    def reshape(self, shape: Sequence[int]) -> None:
        self._shape = list(shape)

    def copy_from_cpu(self, data: NDArray[Any]) -> None:
        self.share_external_data(np.array(data, order="C"))

    def share_external_data(self, data: Any) -> None:
        self._array, self._shape = data, list(data.shape)

    def copy_to_cpu(self) -> NDArray[Any]:
        return np.array(self._held())

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        return DataType(self._spec.dtype)

    def lod(self) -> list[list[int]]:
        return []

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        if lod:
            refused("Tensor.set_lod", "its tensors have no LoD")()

    share_external_data_by_ptr_name = refused("Tensor.share_external_data_by_ptr_name")

    def _held(self) -> Any:
        if self._array is None:
            raise Error(f"'{self._spec.name}' has no data yet: set each input, and then run")
        return self._array


class _Result(np.ndarray[Any, Any]):
    """Paddle's `run` returns tensors, which callers turn into arrays."""

    def numpy(self) -> NDArray[Any]:
        return np.asarray(self)


class Predictor:
    def __init__(self, source: Config | Model | Resizable) -> None:
        if isinstance(source, Model):
            advice = "a predictor that is made from a Config takes them"
            source = Resizable(source, refused("other sizes for a compiled model", advice))
        self._model = source._load() if isinstance(source, Config) else source
        self._session: Session | None = None
        self._inputs = {spec.name: Tensor(spec) for spec in self._model.inputs}
        self._outputs = {spec.name: Tensor(spec) for spec in self._model.outputs}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._outputs)

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(self._inputs, "input", name)

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(self._outputs, "output", name)

    def run(self, inputs: Sequence[Any] | None = None) -> Any:
        """Runs on the handles' data, or on a list of inputs, for which it returns the outputs."""
        arrays = [x._held() for x in self._inputs.values()] if inputs is None else inputs
        if len(arrays) != len(self._inputs):
            raise Error(
                f"{len(arrays)} inputs were given, but the model takes {list(self._inputs)}"
            )
        results = self._model.run(dict(zip(self._inputs, arrays, strict=True)), self._run_on)
        for name, array in results.items():
            self._outputs[name].share_external_data(array)
        return True if inputs is None else [array.view(_Result) for array in results.values()]

    def clone(self, stream: None = None) -> "Predictor":
        """A predictor for another thread, which shares this one's weights."""
        return Predictor(self._model)

    def try_shrink_memory(self) -> int:
        """A session's memory is flat as it is."""
        return 0

    def clear_intermediate_tensor(self) -> None:
        """A session keeps none."""

    register_input_hook = refused("Predictor.register_input_hook")
    register_output_hook = refused("Predictor.register_output_hook")

    def _run_on(self, model: Model, inputs: Mapping[str, Any]) -> Arrays:
        session = self._session
        if session is None or session._model is not model:
            if session is not None and session.state:
                raise Error("a model that has written its parameters cannot take other sizes")
            session = model.session()
        outputs = session.run(inputs)
        self._session = session
        return outputs


def _handle(handles: dict[str, Tensor], kind: str, name: str) -> Tensor:
    if name not in handles:
        raise Error(f"there is no {kind} named '{name}'; the model has {list(handles)}")
    return handles[name]


class PredictorPool:
    def __init__(self, config: Config, size: int = 1) -> None:
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        return self._predictors[index]

    retrive = retrieve


def create_predictor(config: Config) -> Predictor:
    return Predictor(config)


def get_version() -> str:
    return f"pirc {version}"


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return 1 if dtype is DataType.BOOL else int(dtype.value.lstrip("bfiu")) // 8


def get_trt_compile_version() -> tuple[int, int, int]:
    """As from a Paddle that has no TensorRT."""
    return 0, 0, 0


get_trt_runtime_version = get_trt_compile_version
convert_to_mixed_precision = refused(
    "convert_to_mixed_precision", "choose the precision in the Config of the f32 model"
)


class XpuConfig:
    __init__ = refused("XpuConfig")


class InternalUtils:
    disable_tensorrt_half_ops = refused("InternalUtils.disable_tensorrt_half_ops")
    set_transformer_maskid = refused("InternalUtils.set_transformer_maskid")
    set_transformer_posid = refused("InternalUtils.set_transformer_posid")

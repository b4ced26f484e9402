"""A drop-in for `paddle.inference`. See docs/python.md for what differs."""

import enum
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Error, version
from ._model import Model, Path, TensorSpec, load, loads

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_version",
]

# Calls that tune what pirc does not have, or does by itself.
_IGNORED = """
    collect_shape_range_info delete_pass disable_glog_info disable_mkldnn disable_mkldnn_fc_passes
    disable_onednn disable_onednn_fc_passes disable_onnxruntime enable_cinn enable_custom_passes
    enable_memory_optim enable_mkldnn enable_new_executor enable_new_ir enable_onednn
    enable_onnxruntime enable_openvino_engine enable_ort_optimization enable_profile
    enable_save_optim_model enable_tensorrt_memory_optim enable_tuned_tensorrt_dynamic_shape
    exp_disable_mixed_precision_ops exp_disable_tensorrt_ops exp_enable_mixed_precision_ops
    exp_enable_use_cutlass set_bfloat16_op set_mkldnn_cache_capacity set_mkldnn_op
    set_onednn_cache_capacity set_onednn_op set_optim_cache_dir set_optimization_level
    set_tensorrt_optimization_level set_trt_dynamic_shape_info switch_ir_debug switch_ir_optim
    switch_specify_input_names switch_use_feed_fetch_ops use_optimized_model
"""
# Calls that ask for a device or a result that pirc cannot give.
_REFUSED = """
    enable_custom_device enable_ipu enable_low_precision_io enable_mkldnn_int8 enable_onednn_int8
    enable_xpu
"""


class PrecisionType(enum.Enum):
    Float32 = "f32"
    Half = "f16"
    Bfloat16 = "bf16"
    Int8 = "int8"


class DataType(enum.Enum):
    FLOAT32 = "f32"
    FLOAT64 = "f64"
    FLOAT16 = "f16"
    BFLOAT16 = "bf16"
    INT64 = "i64"
    INT32 = "i32"
    INT8 = "i8"
    UINT8 = "u8"
    BOOL = "bool"


PlaceType = enum.Enum("PlaceType", ["UNK", "CPU", "GPU"])


class Config:
    """Takes a model's folder, or its program and its weights."""

    Precision = PrecisionType

    def __init__(self, model: "Path | Config" = "", params: Path = "") -> None:
        self._gpu: int | None = None
        self._gpu_precision = self._cpu_precision = PrecisionType.Float32
        self._threads: int | None = None
        if isinstance(model, Config):
            vars(self).update(vars(model))
        else:
            self.set_model(model, params)

    def set_model(self, model: Path, params: Path = "") -> None:
        self._program, self._params = os.fspath(model), os.fspath(params)
        self._buffers: tuple[bytes, bytes] | None = None

    def set_prog_file(self, path: Path) -> None:
        self.set_model(path, self._params)

    def set_params_file(self, path: Path) -> None:
        self.set_model(self._program, path)

    def set_model_buffer(
        self, program: bytes | str, program_size: int, params: bytes, params_size: int
    ) -> None:
        text = program.encode() if isinstance(program, str) else program
        self._buffers = text[:program_size], params[:params_size]

    def prog_file(self) -> str:
        return self._program

    model_dir = prog_file

    def params_file(self) -> str:
        return self._params

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int = 0,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        self._gpu, self._gpu_precision = device_id, precision_mode

    def enable_tensorrt_engine(
        self,
        workspace_size: int = 0,
        max_batch_size: int = 1,
        min_subgraph_size: int = 3,
        precision_mode: PrecisionType = PrecisionType.Float32,
        *_: Any,
        **__: Any,
    ) -> None:
        """Only the precision has a meaning here."""
        self._gpu_precision = precision_mode

    def disable_gpu(self) -> None:
        self._gpu = None

    def use_gpu(self) -> bool:
        return self._gpu is not None

    def gpu_device_id(self) -> int:
        return self._gpu or 0

    def enable_onednn_bfloat16(self) -> None:
        self._cpu_precision = PrecisionType.Bfloat16

    enable_mkldnn_bfloat16 = enable_onednn_bfloat16

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        """More threads than cores would only be slower."""
        self._threads = max(min(threads, len(os.sched_getaffinity(0))), 1)

    def cpu_math_library_num_threads(self) -> int:
        return self._threads or len(os.sched_getaffinity(0))

    def pass_builder(self) -> "Config":
        """What it returns accepts `delete_pass`."""
        return self

    def summary(self) -> str:
        return f"pirc {version}: {self._program}, {self._options()}"

    def __getattr__(self, name: str) -> Callable[..., None]:
        def call(*_: Any, **__: Any) -> None:
            if name in _REFUSED.split():
                raise Error(f"pirc does not support Config.{name}")

        if name not in (_IGNORED + _REFUSED).split():
            raise AttributeError(f"pirc's Config has no attribute '{name}'")
        return call

    def _options(self) -> dict[str, Any]:
        device = "cpu" if self._gpu is None else f"cuda:{self._gpu}"
        precision = self._cpu_precision if self._gpu is None else self._gpu_precision
        return {"device": device, "precision": precision.value, "threads": self._threads}

    def _load(self) -> Model:
        if self._buffers:
            return loads(*self._buffers, **self._options())
        # A model with no parameters has no file for them, but callers name one all the same.
        is_default = self._params == os.path.splitext(self._program)[0] + ".pdiparams"
        return load(self._program, weights="" if is_default else self._params, **self._options())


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

    def _held(self) -> Any:
        if self._array is None:
            raise Error(f"'{self._spec.name}' has no data yet: set each input, and then run")
        return self._array


class _Result(np.ndarray[Any, Any]):
    """Paddle's `run` returns tensors, which callers turn into arrays."""

    def numpy(self) -> NDArray[Any]:
        return np.asarray(self)


class Predictor:
    def __init__(self, source: Config | Model) -> None:
        self._model = source._load() if isinstance(source, Config) else source
        self._session = self._model.session()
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
        results = self._session.run(dict(zip(self._inputs, arrays, strict=True)))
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

"""The drop-in's `Config`."""

import enum
import functools
import os
import warnings
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, NoReturn

from ._core import Error, version
from ._model import Path, loads
from ._resizable import Resizable, usable_threads

# Calls that tune what pirc does not have, or does by itself.
_IGNORED = """
    delete_pass disable_mkldnn_fc_passes disable_onednn_fc_passes enable_cinn enable_custom_passes
    enable_memory_optim enable_new_executor enable_ort_optimization enable_profile
    enable_save_optim_model enable_tensorrt_memory_optim exp_disable_tensorrt_dynamic_shape_ops
    exp_disable_tensorrt_ops exp_disable_tensorrt_subgraph exp_enable_use_cutlass
    exp_sparse_conv_using_buffer mark_trt_engine_outputs set_mkldnn_cache_capacity set_mkldnn_op
    set_onednn_cache_capacity set_onednn_op set_optim_cache_dir set_optimization_level
    switch_ir_debug use_optimized_model
"""
# Calls that ask for a device or a result that pirc cannot give.
_REFUSED = """
    enable_custom_device enable_ipu enable_tensorrt_dla
    enable_tensorrt_varseqlen enable_xpu exp_specify_tensorrt_subgraph_precision load_ipu_config
    set_ipu_config set_ipu_custom_info set_xpu_config set_xpu_device_id to_native_config xpu_config
"""
# What each getter returns until a call changes it. None of these changes how pirc runs.
_DEFAULTS = {
    "fraction_of_gpu_memory_for_pool": 0.0,
    "glog_info_disabled": False,
    "ir_optim": True,
    "memory_pool_init_size_mb": 100,
    "mkldnn_enabled": True,
    "mkldnn_int8_enabled": False,
    "new_ir_enabled": False,
    "onednn_enabled": True,
    "onednn_int8_enabled": False,
    "onnxruntime_enabled": False,
    "openvino_engine_enabled": False,
    "shape_range_info_collected": False,
    "shape_range_info_path": "",
    "specify_input_name": False,
    "tensorrt_dla_enabled": False,
    "tensorrt_dynamic_shape_enabled": False,
    "tensorrt_engine_enabled": False,
    "tensorrt_explicit_quantization_enabled": False,
    "tensorrt_inspector_enabled": False,
    "tensorrt_optimization_level": 3,
    "tensorrt_varseqlen_enabled": False,
    "trt_allow_build_at_runtime": False,
    "tuned_tensorrt_dynamic_shape": False,
    "use_feed_fetch_ops_enabled": False,
    "use_xpu": False,
    "xpu_device_id": 0,
}


class Numbered(enum.Enum):
    """Each member also converts to the integer that Paddle gives it."""

    _number: int

    def __new__(cls, value: object, number: int = 0) -> "Numbered":
        member = object.__new__(cls)
        member._value_, member._number = value, number
        return member

    def __index__(self) -> int:
        return self._number


class PrecisionType(Numbered):
    Float32 = "f32", 0
    Int8 = "int8", 1
    Half = "f16", 2
    Bfloat16 = "bf16", 3


def ignored(*_: Any, **__: Any) -> None:
    """It has no effect in pirc."""


def refused(name: str, advice: str = "") -> Callable[..., NoReturn]:
    def call(*_: Any, **__: Any) -> NoReturn:
        """pirc does not support it."""
        raise Error(f"pirc does not support {name}{advice and '; '}{advice}")

    return call


def _getter(name: str) -> Callable[["Config"], Any]:
    return lambda config: config._remembered[name]


def _setter(**values: bool) -> Callable[..., None]:
    return lambda config, *_, **__: config._remember(**values)


def _switch(name: str) -> Callable[..., None]:
    return lambda config, x=True: config._remember(**{name: bool(x)})


class PassBuilder:
    """pirc runs none of Paddle's passes, so the list is empty and stays so."""

    append_analysis_pass = append_pass = delete_pass = insert_pass = ignored
    set_passes = turn_on_debug = ignored

    def all_passes(self) -> list[str]:
        return []

    analysis_passes = all_passes

    def debug_string(self) -> str:
        return ""


class Config:
    """Takes a folder, a folder and its files' common prefix, or a program and its weights."""

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(self, model: "Path | Config" = "", params: Path | None = None) -> None:
        self._gpu: int | None = None
        self._gpu_precision = self._cpu_precision = self._trt_precision = PrecisionType.Float32
        self._threads: int | None = None
        self._remembered, self._op_lists = _DEFAULTS, frozenset[str]()
        if isinstance(model, Config):
            vars(self).update(vars(model))
        else:
            self.set_model(model, params)

    def set_model(self, model: Path, params: Path | None = None) -> None:
        program, weights = os.fspath(model), os.fspath(params or "")
        if weights and os.path.isdir(program):
            stem = os.path.join(program, weights)
            programs = [stem + x for x in (".json", ".pdmodel", ".mlirbc")]
            if found := list(filter(os.path.isfile, programs)):
                program, weights = found[0], stem + ".pdiparams"
            elif not os.path.isfile(weights):
                raise Error(f"{program}: the folder has no {weights}.json or {weights}.pdmodel")
        self._program, self._params, self._is_folder = program, weights, params is None
        self._buffers: tuple[bytes, bytes] | None = None

    def set_prog_file(self, path: Path) -> None:
        self.set_model(path, self._params)

    def set_params_file(self, path: Path) -> None:
        self._params, self._buffers = os.fspath(path), None

    def set_model_buffer(
        self, program: bytes | str, program_size: int, params: bytes, params_size: int
    ) -> None:
        text = program.encode() if isinstance(program, str) else program
        self._buffers = text[:program_size], params[:params_size] or b""

    def model_dir(self) -> str:
        return self._program if self._is_folder else ""

    def prog_file(self) -> str:
        return "" if self._is_folder else self._program

    def params_file(self) -> str:
        return self._params

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int = 0,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        self._gpu, self._gpu_precision = device_id, precision_mode
        self._remember(memory_pool_init_size_mb=memory_pool_init_size_mb)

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
        self._gpu_precision = self._trt_precision = precision_mode
        self._remember(tensorrt_engine_enabled=True)

    def tensorrt_precision_mode(self) -> PrecisionType:
        return self._trt_precision

    def disable_gpu(self) -> None:
        self._gpu = None

    def use_gpu(self) -> bool:
        return self._gpu is not None

    def gpu_device_id(self) -> int:
        return self._gpu or 0

    def enable_onednn_bfloat16(self) -> None:
        self._cpu_precision = PrecisionType.Bfloat16

    def disable_onednn(self) -> None:
        """Paddle has bf16 on the CPU only through oneDNN."""
        self._cpu_precision = PrecisionType.Float32
        self._remember(mkldnn_enabled=False, onednn_enabled=False)

    enable_mkldnn_bfloat16, disable_mkldnn = enable_onednn_bfloat16, disable_onednn

    def enable_low_precision_io(self, x: bool = True) -> None:
        if x:
            refused("Config.enable_low_precision_io", "inputs and outputs keep their dtypes")()

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        self._threads = usable_threads(threads)

    def cpu_math_library_num_threads(self) -> int:
        return self._threads or len(os.sched_getaffinity(0))

    def _list_ops(self, call: str, ops: Collection[str]) -> None:
        self._op_lists = self._op_lists | {call} if ops else self._op_lists - {call}

    exp_disable_mixed_precision_ops = functools.partialmethod(
        _list_ops, "exp_disable_mixed_precision_ops"
    )
    exp_enable_mixed_precision_ops = functools.partialmethod(
        _list_ops, "exp_enable_mixed_precision_ops"
    )
    set_bfloat16_op = functools.partialmethod(_list_ops, "set_bfloat16_op")

    # These change only what a getter returns.
    disable_glog_info = _setter(glog_info_disabled=True)
    disable_onnxruntime = _setter(onnxruntime_enabled=False)
    enable_mkldnn = enable_onednn = _setter(mkldnn_enabled=True, onednn_enabled=True)
    enable_mkldnn_int8 = enable_onednn_int8 = _setter(
        mkldnn_int8_enabled=True, onednn_int8_enabled=True
    )
    enable_new_ir = _switch("new_ir_enabled")
    enable_onnxruntime = _setter(onnxruntime_enabled=True)
    enable_openvino_engine = _setter(openvino_engine_enabled=True)
    enable_tensorrt_explicit_quantization = _setter(tensorrt_explicit_quantization_enabled=True)
    enable_tensorrt_inspector = _setter(tensorrt_inspector_enabled=True)
    set_trt_dynamic_shape_info = _setter(tensorrt_dynamic_shape_enabled=True)
    switch_ir_optim = _switch("ir_optim")
    switch_specify_input_names = _switch("specify_input_name")
    switch_use_feed_fetch_ops = _switch("use_feed_fetch_ops_enabled")

    def collect_shape_range_info(self, path: str) -> None:
        self._remember(shape_range_info_collected=True, shape_range_info_path=path)

    def enable_tuned_tensorrt_dynamic_shape(
        self, shape_range_info_path: str = "", allow_build_at_runtime: bool = True
    ) -> None:
        self._remember(
            tuned_tensorrt_dynamic_shape=True,
            shape_range_info_path=shape_range_info_path,
            trt_allow_build_at_runtime=allow_build_at_runtime,
        )

    def set_tensorrt_optimization_level(self, level: int) -> None:
        self._remember(tensorrt_optimization_level=level)

    def pass_builder(self) -> PassBuilder:
        return PassBuilder()

    def summary(self) -> str:
        return f"pirc {version}: {self._program}, {self._options()}"

    if TYPE_CHECKING:  # For the methods that the tables make.

        def __getattr__(self, name: str) -> Callable[..., Any]: ...

    def _remember(self, **values: Any) -> None:
        # A new dict, since copies of this config share the old one.
        self._remembered = self._remembered | values

    def _options(self) -> dict[str, Any]:
        device = "cpu" if self._gpu is None else f"cuda:{self._gpu}"
        precision = self._cpu_precision if self._gpu is None else self._gpu_precision
        return {"device": device, "precision": precision.value, "threads": self._threads}

    def _load(self) -> Resizable:
        options = self._options()
        for call in sorted(self._op_lists) if options["precision"] != "f32" else ():
            cause = f"pirc chooses by itself which ops run in {options['precision']}"
            warnings.warn(f"Config.{call} has no effect: {cause}", stacklevel=4)
        if self._buffers:
            compile = functools.partial(loads, *self._buffers, **options)
            return Resizable(compile(), compile)
        # A model with no parameters has no file for them, but callers name one all the same.
        is_default = self._params == os.path.splitext(self._program)[0] + ".pdiparams"
        return Resizable.load(self._program, "" if is_default else self._params, **options)


for _name in _IGNORED.split():
    setattr(Config, _name, ignored)
for _name in _REFUSED.split():
    setattr(Config, _name, refused(f"Config.{_name}"))
for _name in _DEFAULTS:
    setattr(Config, _name, _getter(_name))

// pirc._core, which is internal. The package beside it is the interface.

#include "Unlocked.h"
#include "pirc/API/DLPack.h"
#include "pirc/API/Inspect.h"
#include "pirc/API/Quantize.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Spellings.h"
#include "pirc/Training.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace pirc;
namespace nb = nanobind;
using Input = nb::ndarray<nb::ro>;

/// Names and paths need not be UTF-8.
static nb::object toText(std::string_view bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), Py_ssize_t(bytes.size()),
                                        "backslashreplace"));
}

static std::string_view viewOf(const nb::bytes &bytes) {
  return {bytes.c_str(), bytes.size()};
}

static Tensor toTensor(const Input &array, const TensorSpec &spec, int device) {
  bool isOnGpu = array.device_type() == nb::device::cuda::value;
  require(!isOnGpu || array.device_id() == device, "the input '", spec.name,
          "' is on a GPU that the model was not loaded for");
  TensorView view{
      fromDLPack(array.dtype()), Ints(array.shape_ptr(), array.ndim()),
      const_cast<void *>(array.data()), isOnGpu ? Place::Gpu : Place::Cpu};
  require(
      isRowMajor(view, array.stride_ptr()), "the input '", spec.name,
      "' is not contiguous, and only NumPy's dtypes on the host are copied");
  return spec.dtype == DType::BF16 && view.dtype == DType::F32 && !isOnGpu
             ? convertTensor(view, spec.dtype)
             : Tensor::borrow(view);
}

template <class Framework>
static nb::object toArray(const Tensor &tensor, int deviceType, int device) {
  nb::capsule owner(new Tensor(tensor), [](void *kept) noexcept {
    delete static_cast<Tensor *>(kept);
  });
  std::vector<size_t> shape(tensor.shape.begin(), tensor.shape.end());
  return nb::cast(nb::ndarray<Framework>(
      tensor.data, shape.size(), shape.data(), owner, nullptr,
      toDLPack<nb::dlpack::dtype>(tensor.dtype), deviceType, device));
}

static nb::object toArray(const Tensor &tensor, int device = 0) {
  if (tensor.place == Place::Gpu)
    return toArray<nb::array_api>(tensor, nb::device::cuda::value, device);
  return toArray<nb::numpy>(
      tensor.dtype == DType::BF16 ? convertTensor(tensor, DType::F32) : tensor,
      nb::device::cpu::value, 0);
}

static nb::list describe(const std::vector<TensorSpec> &specs) {
  nb::list list;
  for (const TensorSpec &spec : specs)
    list.append(
        nb::make_tuple(toText(spec.name), toText(nameOf(spec.dtype)),
                       std::vector(spec.shape.begin(), spec.shape.end())));
  return list;
}

static std::vector<Tensor> toTensors(const std::vector<Input> &arrays,
                                     const Model &model) {
  std::vector<Tensor> inputs;
  inputs.reserve(arrays.size());
  for (const Input &array : arrays)
    inputs.push_back(
        toTensor(array, model.inputs().at(inputs.size()), model.gpuIndex()));
  return inputs;
}

[[noreturn]] static void failWithAdvice(const internal::UndeclaredSize &error) {
  fail(error.cause, "shapes={\"", error.input, "\": (",
       joinSizes(error.shape, ", "), error.shape.size() == 1 ? ",)}" : ")}");
}

static nb::list run(Session &session, const Model &model,
                    const std::vector<Input> &arrays, double timeout,
                    bool keepsOnDevice, bool takesSignals, intptr_t stream) {
  std::vector<Tensor> inputs = toTensors(arrays, model),
                      outputs(model.outputs().size());
  RunOptions options{.timeoutSeconds = timeout,
                     .keepOutputsOnDevice = keepsOnDevice,
                     .stream = stream};
  if (takesSignals)
    options.isCancelled = [] {
      nb::gil_scoped_acquire lock;
      return PyErr_CheckSignals() != 0;
    };
  else
    options.isCancelled = Unlocked::mustStop;
  try {
    Unlocked unlocked;
    session.run(std::vector<TensorView>(inputs.begin(), inputs.end()), outputs,
                options);
  } catch (const internal::UndeclaredSize &error) {
    failWithAdvice(error);
  } catch (const Error &) {
    if (PyErr_Occurred())
      throw nb::python_error();
    throw;
  }
  nb::list results;
  for (const Tensor &output : outputs)
    results.append(toArray(output, model.gpuIndex()));
  return results;
}

/// Returns the model that `loadWith` gives, and its warnings.
static nb::tuple
withWarnings(Options options,
             const std::function<Model(const Options &)> &loadWith) {
  std::vector<std::string> warnings;
  options.onWarning = [&](const std::string &line) {
    warnings.push_back(line);
  };
  Model model = [&] {
    Unlocked unlocked;
    return loadWith(options);
  }();
  nb::list lines;
  for (const std::string &line : warnings)
    lines.append(toText(line));
  return nb::make_tuple(model, lines);
}

/// `source` is a path, or with `isPath` false a program.
static nb::tuple load(const nb::bytes &source, const nb::bytes &weights,
                      bool isPath, Options options) {
  std::string_view program = viewOf(source), parameters = viewOf(weights);
  options.weights = isPath ? parameters : "";
  return withWarnings(options, [&](const Options &all) {
    return isPath ? Model::load(std::string(program), all)
                  : Model::loadFromMemory(program, parameters, all);
  });
}

template <class Change,
          Model (*Load)(const std::string &, const Change &, const Options &)>
static nb::tuple loadChanged(const nb::bytes &path, const nb::bytes &weights,
                             const Change &change, Options options) {
  std::string source(viewOf(path));
  options.weights = viewOf(weights);
  return withWarnings(
      options, [&](const Options &all) { return Load(source, change, all); });
}

static void bindTraining(nb::module_ &module) {
  using Names = std::vector<std::string>;
  nb::class_<GradientOptions>(module, "GradientOptions")
      .def(nb::init<std::string, Names>());
  nb::class_<TrainingOptions>(module, "TrainingOptions")
      .def(nb::init<std::string, std::string, std::optional<double>, double,
                    double, std::string, Names>(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg());
  module.def("load_changed", loadChanged<GradientOptions, loadWithGradients>);
  module.def("load_changed", loadChanged<TrainingOptions, loadForTraining>);
}

static void bindCalibrator(nb::module_ &module) {
  using internal::Calibrator;
  nb::class_<Calibrator>(module, "Calibrator")
      .def("__init__",
           [](Calibrator *self, const nb::bytes &path, const nb::bytes &weights,
              const nb::bytes &output, Options options, double maxError,
              bool weightsOnly, const nb::callable &progress) {
             auto tell = [progress](const std::string &line) {
               nb::gil_scoped_acquire lock;
               progress(toText(line));
             };
             options.weights = viewOf(weights);
             new (self) Calibrator(std::string(viewOf(path)),
                                   std::string(viewOf(output)), options,
                                   {maxError, weightsOnly, tell});
           })
      .def("inputs",
           [](const Calibrator &self) {
             return describe(self.model().inputs());
           })
      .def("add",
           [](Calibrator &self, const std::vector<Input> &arrays) {
             std::vector<Tensor> inputs = toTensors(arrays, self.model());
             try {
               Unlocked unlocked;
               self.add(std::vector<TensorView>(inputs.begin(), inputs.end()));
             } catch (const internal::UndeclaredSize &error) {
               failWithAdvice(error);
             }
           })
      .def("finish", [](Calibrator &self) {
        internal::QuantizeReport report = [&] {
          Unlocked unlocked;
          return self.finish();
        }();
        nb::list floats;
        for (const auto &[name, reason] : report.floatLayers)
          floats.append(nb::make_tuple(toText(name), toText(reason)));
        return nb::make_tuple(
            report.samples, report.quantizedLayers, nb::tuple(floats),
            report.scalesRows, report.error, report.floatBytes,
            report.quantizedBytes, toText(internal::describe(report)));
      });
}

NB_MODULE(_core, module) {
  // Daemon threads may hold a model when the interpreter ends.
  nb::set_leak_warnings(false);
  Unlocked::watchForExit();
  module.attr("version") = PIRC_VERSION;
  module.attr("Error") =
      nb::steal(PyErr_NewException("pirc.Error", PyExc_RuntimeError, nullptr));
  nb::register_exception_translator(
      [](const std::exception_ptr &thrown, void *type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error &error) {
          PyErr_SetObject(static_cast<PyObject *>(type),
                          toText(error.what()).ptr());
        }
      },
      nb::object(module.attr("Error")).release().ptr());

  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def_rw("device", &Options::device)
      .def_rw("precision", &Options::precision)
      .def_rw("amp_level", &Options::ampLevel)
      .def_rw("amp_white", &Options::ampWhite)
      .def_rw("amp_black", &Options::ampBlack)
      .def_rw("threads", &Options::threads)
      .def_rw("own_threads", &Options::ownThreads)
      .def_rw("opt_level", &Options::optLevel)
      .def_rw("memory_limit", &Options::memoryLimit)
      .def_rw("tf32", &Options::allowTf32)
      .def_rw("tune", &Options::tune)
      .def_rw("cuda_graphs", &Options::useCudaGraphs)
      .def("declare_shape", [](Options &options, const std::string &name,
                               const std::vector<int64_t> &sizes) {
        options.shapes[name] = Ints(sizes);
      });
  module.def("load", load);
  bindCalibrator(module);
  bindTraining(module);

  nb::class_<Model>(module, "Model")
      .def("inputs",
           [](const Model &model) { return describe(model.inputs()); })
      .def("outputs",
           [](const Model &model) { return describe(model.outputs()); })
      .def("session", &Model::session)
      .def("save",
           [](const Model &model, const nb::bytes &path) {
             std::string target(viewOf(path));
             Unlocked unlocked;
             model.save(target);
           })
      .def("serialize", [](const Model &model) {
        std::string bytes = model.serialize();
        return nb::bytes(bytes.data(), bytes.size());
      });

  nb::class_<Session>(module, "Session")
      .def("run", run)
      .def("demand",
           [](Session &session) {
             auto [last, peak] = internal::demandOf(session);
             return std::pair(last, peak);
           })
      .def("reset", &Session::reset)
      .def("save",
           [](const Session &session, const nb::bytes &path) {
             std::string target(viewOf(path));
             Unlocked unlocked;
             session.save(target);
           })
      .def("state", [](const Session &session) {
        nb::dict state;
        for (const auto &[name, tensor] : session.state())
          state[toText(name)] = toArray(tensor);
        return state;
      });
}

#include "State.h"
#include "pirc/API/DLPack.h"
#include "pirc/API/Inspect.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Spellings.h"
#include "pirc/pirc.h"
#include "llvm/ADT/StringExtras.h"

using namespace pirc;
using internal::Access;

struct PircError {
  std::string message;
};

struct PircModel {
  Model model;
  std::vector<PircSpec> inputs, outputs;
};

struct PircSession {
  Session session;
  /// The GPU's number, or -1.
  int device;
};

template <class Work>
static PircError *guarded(Work work) {
  try {
    work();
    return nullptr;
  } catch (const internal::UndeclaredSize &error) {
    return new PircError{message(error.cause, "the option \"shape\", \"",
                                 error.input, "=", joinSizes(error.shape, "x"),
                                 "\"")};
  } catch (const std::exception &error) {
    return new PircError{error.what()};
  }
}

static Options readOptions(const char *const *pairs) {
  Options options{.canBeSaved = false};
  for (; pairs && pairs[0]; pairs += 2) {
    std::string_view name = pairs[0];
    require(pairs[1] != nullptr, "the option '", name, "' has no value");
    if (name == "shape") {
      addNamedShape(pairs[1], options.shapes);
      continue;
    }
    auto read = [&]<class T>(std::string_view known, T &field) {
      if (name != known)
        return false;
      if constexpr (std::is_same_v<T, std::string>)
        field = pairs[1];
      else if constexpr (std::is_same_v<T, std::vector<std::string>>)
        for (llvm::StringRef entry : llvm::split(pairs[1], ','))
          field.push_back(entry.str());
      else
        require(!llvm::StringRef(pairs[1]).getAsInteger(10, field),
                "the option '", name, "' cannot be '", pairs[1], "'");
      return true;
    };
    require(read("device", options.device) ||
                read("precision", options.precision) ||
                read("amp-level", options.ampLevel) ||
                read("amp-white", options.ampWhite) ||
                read("amp-black", options.ampBlack) ||
                read("threads", options.threads) ||
                read("opt-level", options.optLevel) ||
                read("weights", options.weights) ||
                read("memory-limit", options.memoryLimit) ||
                read("tf32", options.allowTf32) || read("tune", options.tune) ||
                read("cuda-graphs", options.useCudaGraphs) ||
                read("cpu-fallback", options.allowCpuFallback),
            "there is no option named '", name, "'");
  }
  return options;
}

static PircModel *wrap(const Model &model) {
  auto describe = [](const std::vector<TensorSpec> &specs) {
    std::vector<PircSpec> list(specs.size());
    std::ranges::transform(specs, list.begin(), [](const TensorSpec &spec) {
      return PircSpec{spec.name.c_str(), toDLPack<DLDataType>(spec.dtype),
                      int32_t(spec.shape.size()), spec.shape.begin()};
    });
    return list;
  };
  return new PircModel{model, describe(model.inputs()),
                       describe(model.outputs())};
}

static TensorView viewOf(const DLTensor &tensor, int device) {
  bool isOnGpu = tensor.device.device_type == kDLCUDA;
  require(isOnGpu ? tensor.device.device_id == device
                  : tensor.device.device_type == kDLCPU ||
                        tensor.device.device_type == kDLCUDAHost,
          "a tensor is on a device that the model was not loaded for");
  require(fromDLPack(tensor.dtype) != DType::None,
          "a tensor has a dtype that pirc does not: DLPack's code ",
          int(tensor.dtype.code), " with ", int(tensor.dtype.bits), " bits");
  require(tensor.ndim == 0 || (tensor.ndim > 0 && tensor.shape),
          "a tensor has no shape");
  TensorView view{fromDLPack(tensor.dtype),
                  staticShape({tensor.shape, size_t(tensor.ndim)}),
                  static_cast<char *>(tensor.data) + tensor.byte_offset,
                  isOnGpu ? Place::Gpu : Place::Cpu};
  require(isRowMajor(view, tensor.strides), "the tensor ", view,
          " is not dense and row-major");
  return view;
}

static DLManagedTensorVersioned *manage(const Tensor &tensor, int device) {
  struct Managed : DLManagedTensorVersioned {
    Tensor tensor;
    Dims strides;
  };
  DLDevice place = tensor.place == Place::Gpu ? DLDevice{kDLCUDA, device}
                                              : DLDevice{kDLCPU, 0};
  auto *managed =
      new Managed{{.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                   .dl_tensor = {tensor.data, place, int32_t(tensor.rank()),
                                 toDLPack<DLDataType>(tensor.dtype)}},
                  tensor,
                  rowMajorStrides(tensor.shape)};
  managed->deleter = [](DLManagedTensorVersioned *self) {
    delete static_cast<Managed *>(self);
  };
  managed->dl_tensor.shape = managed->tensor.shape.begin();
  managed->dl_tensor.strides = managed->strides.begin();
  return managed;
}

static std::vector<Tensor> run(PircSession *session, const DLTensor *inputs,
                               size_t inputCount, size_t outputCount,
                               bool keepsOnDevice) {
  require(session && (inputs || inputCount == 0),
          "the session or the inputs are null");
  std::vector<TensorView> views(inputCount);
  for (size_t i = 0; i < inputCount; ++i)
    views[i] = viewOf(inputs[i], session->device);
  std::vector<Tensor> results(outputCount);
  session->session.run(views, results, {.keepOutputsOnDevice = keepsOnDevice});
  return results;
}

const char *pircErrorMessage(const PircError *error) {
  return error->message.c_str();
}
void pircErrorFree(PircError *error) { delete error; }
void pircModelFree(PircModel *model) { delete model; }
void pircSessionFree(PircSession *session) { delete session; }

PircError *pircModelLoad(const char *path, const char *const *options,
                         PircModel **model) {
  return guarded([&] {
    require(path && model, "the path or the model is null");
    *model = wrap(Model::load(path, readOptions(options)));
  });
}

PircError *pircModelLoadFromMemory(const void *program, size_t programSize,
                                   const void *weights, size_t weightsSize,
                                   const char *const *options,
                                   PircModel **model) {
  return guarded([&] {
    require(program && (weights || weightsSize == 0) && model,
            "the program, the weights or the model is null");
    *model = wrap(
        Model::loadFromMemory({static_cast<const char *>(program), programSize},
                              {static_cast<const char *>(weights), weightsSize},
                              readOptions(options)));
  });
}

const PircSpec *pircModelInputs(const PircModel *model, size_t *count) {
  *count = model->inputs.size();
  return model->inputs.data();
}

const PircSpec *pircModelOutputs(const PircModel *model, size_t *count) {
  *count = model->outputs.size();
  return model->outputs.data();
}

PircError *pircSessionCreate(const PircModel *model, PircSession **session) {
  return guarded([&] {
    require(model && session, "the model or the session is null");
    *session = new PircSession{model->model.session(), model->model.gpuIndex()};
  });
}

PircError *pircSessionRun(PircSession *session, const DLTensor *inputs,
                          size_t inputCount, DLManagedTensorVersioned **outputs,
                          size_t outputCount, DLDeviceType outputDevice) {
  return guarded([&] {
    require(outputs || outputCount == 0, "the outputs are null");
    require(
        outputDevice == kDLCPU ||
            (outputDevice == kDLCUDA && session && session->device >= 0),
        "the outputs cannot be on a device that the model was not loaded for");
    for (const Tensor &result :
         run(session, inputs, inputCount, outputCount, outputDevice == kDLCUDA))
      *outputs++ = manage(result, session->device);
  });
}

PircError *pircSessionRunInto(PircSession *session, const DLTensor *inputs,
                              size_t inputCount, DLTensor *outputs,
                              size_t outputCount) {
  return guarded([&] {
    require(outputs || outputCount == 0, "the outputs are null");
    std::vector<Tensor> results =
        run(session, inputs, inputCount, outputCount, /*keepsOnDevice=*/true);
    std::vector<TensorView> buffers;
    for (const Tensor &result : results) {
      TensorView buffer = buffers.emplace_back(
          viewOf(outputs[buffers.size()], session->device));
      require(buffer.dtype == result.dtype && buffer.rank() == result.rank() &&
                  buffer.numElements() >= result.numElements() &&
                  (buffer.data || result.numElements() == 0),
              "output ", buffers.size() - 1, " is ", result,
              ", which does not fit the buffer ", buffer);
    }
    for (size_t i = 0; i < outputCount; ++i) {
      Access::interpreterOf(session->session)
          .transferNow(results[i], buffers[i]);
      std::ranges::copy(results[i].shape, outputs[i].shape);
      if (outputs[i].strides)
        std::ranges::copy(rowMajorStrides(results[i].shape),
                          outputs[i].strides);
    }
  });
}

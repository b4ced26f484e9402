#include "State.h"
#include "pirc/API/Inspect.h"

using namespace pirc;
using internal::ModelState;

const std::vector<TensorSpec> &Model::inputs() const { return impl->inputs; }
const std::vector<TensorSpec> &Model::outputs() const { return impl->outputs; }

int Model::gpuIndex() const { return impl->gpuIndex; }

Session Model::session() const {
  return Session(
      std::make_unique<internal::SessionState>(impl, impl->threadCount));
}

Session::Session(std::unique_ptr<internal::SessionState> impl)
    : impl(std::move(impl)) {}
Session::Session(Session &&) noexcept = default;
Session &Session::operator=(Session &&) noexcept = default;
Session::~Session() = default;

std::string internal::describeInputs(std::span<const TensorSpec> specs) {
  std::string text;
  for (const TensorSpec &spec : specs)
    text += message(text.empty() ? "" : ", ", spec.name, ": ",
                    TensorView{spec.dtype, spec.shape});
  return text.empty() ? "no inputs" : text;
}

std::vector<TensorSpec> internal::asGiven(std::vector<TensorSpec> inputs,
                                          std::span<const TensorView> given) {
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i].shape = given[i].shape;
  return inputs;
}

template <class... Parts>
[[noreturn]] static void refuseInputs(const ModelState &model,
                                      const Parts &...cause) {
  fail(model.fileName, ": ", cause..., "; the model takes ",
       internal::describeInputs(model.inputs));
}

static void checkSizes(const ModelState &model, const TensorSpec &spec,
                       const TensorView &given) {
  Dims widened = spec.shape;
  for (int64_t axis = 0; axis < given.rank(); ++axis)
    if (widened[axis] != given.shape[axis])
      widened[axis] = kDynamic;
  if (widened == spec.shape)
    return;
  int64_t axis =
      std::ranges::mismatch(widened, spec.shape).in1 - widened.begin();
  throw internal::UndeclaredSize(
      message(
          model.fileName, ": the input '", spec.name, "' is ", given,
          ", which has the wrong size on axis ", axis, "; the model takes ",
          internal::describeInputs(model.inputs),
          "\nnote: if the model works with other sizes, declare them with "),
      spec.name, widened);
}

static void checkInput(const ModelState &model, const TensorSpec &spec,
                       const TensorView &given) {
  auto refuse = [&](const auto &...cause) {
    refuseInputs(model, "the input '", spec.name, "' is ", given, ", ",
                 cause...);
  };
  if (given.dtype != spec.dtype)
    refuse("which has the wrong dtype: convert it to ", spec.dtype);
  if (given.rank() != spec.shape.size())
    refuse("which has rank ", given.rank(), ", not ", spec.shape.size());
  for (int64_t axis = 0; axis < given.rank(); ++axis)
    if (given.shape[axis] < 0)
      refuse("which has the wrong size on axis ", axis);
  checkSizes(model, spec, given);
  if (given.place == Place::Gpu && !model.device)
    refuse("on a GPU, but the model was loaded for the CPU");
  if (!given.data && given.numElements() > 0)
    refuse("but has no data");
  if (reinterpret_cast<uintptr_t>(given.data) %
          std::min<size_t>(sizeOf(given.dtype), 8) !=
      0)
    refuse("at an address that is not aligned for its dtype");
}

void Session::run(std::span<const TensorView> inputs, std::span<Tensor> outputs,
                  const RunOptions &options) {
  const ModelState &model = *impl->model;
  if (inputs.size() != model.inputs.size())
    refuseInputs(model, inputs.size(), " inputs were given");
  require(outputs.size() == model.outputs.size(), model.fileName,
          ": the model has ", model.outputs.size(), " outputs, not ",
          outputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    checkInput(model, model.inputs[i], inputs[i]);
  try {
    impl->run(inputs, outputs, options);
  } catch (const interp::ShapeError &error) {
    fail(impl->diagnose(error, inputs, options), "\nnote: the run was given ",
         internal::describeInputs(internal::asGiven(model.inputs, inputs)));
  }
}

std::vector<Tensor>
Session::run(const std::map<std::string, TensorView> &inputs,
             const RunOptions &options) {
  const ModelState &model = *impl->model;
  for (const auto &[name, input] : inputs)
    if (!std::ranges::count(model.inputs, name, &TensorSpec::name))
      refuseInputs(model, "there is no input named '", name, "'");
  std::vector<TensorView> ordered;
  for (const TensorSpec &spec : model.inputs) {
    if (!inputs.contains(spec.name))
      refuseInputs(model, "the input '", spec.name, "' is missing");
    ordered.push_back(inputs.at(spec.name));
  }
  std::vector<Tensor> outputs(model.outputs.size());
  run(ordered, outputs, options);
  return outputs;
}

void Session::reset() {
  impl->interpreter.state = impl->model->first->initialState;
}

internal::Demand internal::demandOf(Session &session) {
  const interp::Interpreter &interpreter = Access::interpreterOf(session);
  return {interpreter.demand, interpreter.peakDemand};
}

Tensor Session::toDevice(const TensorView &tensor) const {
  require(tensor.place == Place::Cpu, "the tensor is on the device already");
  return impl->interpreter.upload(tensor);
}

Tensor Session::toHost(const TensorView &tensor) const {
  require(tensor.place == Place::Cpu || impl->model->device,
          "the tensor is on a GPU, but the model was loaded for the CPU");
  return impl->interpreter.fetch(tensor);
}

std::map<std::string, Tensor> Session::state() const {
  std::map<std::string, Tensor> copies;
  for (const auto &[name, tensor] : impl->interpreter.state)
    copies[name] = impl->interpreter.fetch(tensor);
  return copies;
}

// What stands behind the public classes.

#ifndef PIRC_LIB_API_LIBRARY_STATE_H
#define PIRC_LIB_API_LIBRARY_STATE_H

#include "pirc/Interpreter/Interpreter.h"
#include "pirc/Model.h"

namespace pirc::internal {

/// "x: 1x?xf32, y: 2xi64", or "no inputs".
std::string describeInputs(std::span<const TensorSpec> specs);

struct ModelState {
  explicit ModelState(int threadCount) : threads(threadCount) {}

  std::string fileName;
  ThreadPool threads;
  std::unique_ptr<gpu::Device> device;
  int gpuIndex = -1;
  size_t memoryLimit = 0;
  /// Unset if the model cannot be saved.
  std::function<std::string()> serialize;
  interp::Executable executable;
  std::vector<TensorSpec> inputs, outputs;
};

struct SessionState {
  explicit SessionState(const std::shared_ptr<ModelState> &model)
      : model(model), interpreter(model->executable, model->threads,
                                  model->device.get(), model->memoryLimit) {}

  std::shared_ptr<ModelState> model;
  interp::Interpreter interpreter;
};

struct Access {
  static Model wrap(std::shared_ptr<ModelState> state) {
    return Model(std::move(state));
  }
  static ModelState &stateOf(Model &model) { return *model.impl; }
  static interp::Interpreter &interpreterOf(Session &session) {
    return session.impl->interpreter;
  }
};

} // namespace pirc::internal

#endif // PIRC_LIB_API_LIBRARY_STATE_H

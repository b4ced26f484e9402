// What stands behind the public classes.

#ifndef PIRC_LIB_API_LIBRARY_STATE_H
#define PIRC_LIB_API_LIBRARY_STATE_H

#include "pirc/Interpreter/Interpreter.h"
#include "pirc/Meta/Squeeze.h"
#include "pirc/Model.h"
#include "pirc/Support/Platform.h"

#include <mutex>

namespace pirc {
struct ModelFiles;
} // namespace pirc

namespace pirc::internal {

/// "x: 1x?xf32, y: 2xi64", or "no inputs".
std::string describeInputs(std::span<const TensorSpec> specs);

/// `inputs`, with the shapes of `given`.
std::vector<TensorSpec> asGiven(std::vector<TensorSpec> inputs,
                                std::span<const TensorView> given);

/// The program, compiled for one outcome of each squeeze whose rank is open.
/// Most programs have no such squeeze, and so one variant.
struct Variant : interp::Executable {
  SqueezeOutcomes guesses;
};

enum class Purpose : uint8_t {
  Run,
  /// Instructions know which op of the source they compute.
  Verify,
  /// No op is fused or moved, so errors are in the source's terms.
  Diagnose,
};

/// As a base, it is destroyed after all that has memory to free.
struct ReturnsPages {
  ~ReturnsPages() { platform::returnFreePages(); }
};

struct ModelState : ReturnsPages {
  ModelState(const Options &options, std::string fileName, Purpose purpose);

  /// One that agrees with `known`, which is compiled if there is none yet.
  std::shared_ptr<const Variant> variantFor(const SqueezeOutcomes &known,
                                            std::span<const TensorView> given);

  /// Without the listeners, which need not outlive loading.
  Options options;
  std::string fileName;
  Purpose purpose;
  int threadCount;
  std::shared_ptr<Executor> executor;
  int gpuIndex;
  std::unique_ptr<gpu::Device> device;
  /// For saving, further variants and diagnoses. Never null if `first` guesses.
  std::shared_ptr<const ModelFiles> source;
  std::shared_ptr<const Variant> first;
  std::vector<TensorSpec> inputs, outputs;

private:
  std::mutex mutex;
  /// The most recently chosen first.
  std::list<std::shared_ptr<const Variant>> others;
};

struct SessionState {
  SessionState(const std::shared_ptr<ModelState> &model, int threadCount)
      : model(model), variant(model->first),
        threads(threadCount, model->executor),
        interpreter(variant, threads, model->device.get(),
                    model->options.memoryLimit) {
    interpreter.usesGraphs = model->options.useCudaGraphs;
  }

  /// Runs the variant that fits the inputs, which have been checked.
  void run(std::span<const TensorView> inputs, std::span<Tensor> outputs,
           const RunOptions &options);
  /// What `error` would have been in the program as its author wrote it.
  std::string diagnose(const interp::ShapeError &error,
                       std::span<const TensorView> inputs,
                       const RunOptions &options) const;

  std::shared_ptr<ModelState> model;
  std::shared_ptr<const Variant> variant;
  ThreadPool threads;
  interp::Interpreter interpreter;

private:
  /// By a hash of the inputs' shapes: the variant that last fitted. It is empty
  /// until a guess has been wrong.
  std::vector<std::weak_ptr<const Variant>> lastFits;
};

struct Access {
  static Model wrap(std::shared_ptr<ModelState> state) {
    return Model(std::move(state));
  }
  static Session wrap(std::unique_ptr<SessionState> state) {
    return Session(std::move(state));
  }
  static ModelState &stateOf(const Model &model) { return *model.impl; }
  static const std::shared_ptr<ModelState> &ownerOf(const Model &model) {
    return model.impl;
  }
  static SessionState &stateOf(Session &session) { return *session.impl; }
  static interp::Interpreter &interpreterOf(Session &session) {
    return session.impl->interpreter;
  }
};

} // namespace pirc::internal

#endif // PIRC_LIB_API_LIBRARY_STATE_H

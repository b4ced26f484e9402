// The library's public interface. No MLIR appears in it.
//
//   pirc::Model model = pirc::Model::load("ppocr-det");
//   pirc::Session session = model.session();
//   auto outputs = session.run({{"x", {pirc::DType::F32, {1, 3, 640, 640},
//   pixels}}});
//
// Every refusal is a `pirc::Error`.

#ifndef PIRC_MODEL_H
#define PIRC_MODEL_H

#include "pirc/Support/Error.h"
#include "pirc/Support/Tensor.h"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace pirc {

namespace internal {
struct ModelState;
struct SessionState;
struct Access;
} // namespace internal

struct Options {
  /// "cpu", "cuda" or "cuda:N". Paddle's "gpu" stands for "cuda".
  std::string device = "cpu";
  /// "f32", "bf16" or "f16", or Paddle's names for them, such as "fp16" and
  /// "bfloat16". Inputs and outputs keep their dtypes.
  std::string precision = "f32";
  /// The most for one run. 0 means as many as affinity and the container's
  /// limit allow.
  int threads = 0;
  /// 2, or 0 for portable kernels and no optimisation.
  int optLevel = 2;
  /// A .pdiparams file, in place of the one beside the program.
  std::string weights;
  /// These receive the compiler's messages, a line each.
  std::function<void(const std::string &)> onWarning, onRemark;
  /// The most bytes that one session may hold in each place, weights aside. 0
  /// means three quarters of the host's memory, and all of a GPU's.
  size_t memoryLimit = 0;
  /// On a GPU: lets f32 products use TF32, which keeps 10 bits of each factor.
  bool allowTf32 = false;
  /// On a GPU: times the libraries' algorithms for each new shape, in place of
  /// taking their heuristics' first.
  bool tune = false;
  /// On a GPU: whether an op with no kernel there may run on the CPU.
  bool allowCpuFallback = true;
  /// Whether the model keeps its source, for `save`. A file stays mapped, which
  /// costs no memory; bytes that were given in memory are kept.
  bool canBeSaved = true;
  /// By an input's name: a shape in place of the one that the model declares.
  /// A size that may vary is `kDynamic`.
  std::map<std::string, Dims> shapes;
  /// In 16 bits: "O2", or "O1", which keeps more ops in f32.
  std::string ampLevel = "O2";
  /// In 16 bits: further ops that run in that precision, and that stay in f32.
  /// An entry is a kind of op, "softmax", or a layer, "/Head/Conv2D_1".
  std::vector<std::string> ampWhite, ampBlack;
  /// Gives the model worker threads of its own. By default, all the models of a
  /// process share one set, which keeps them from competing for the cores.
  bool ownThreads = false;
  /// On a GPU: whether repeated runs are replayed as CUDA graphs.
  bool useCudaGraphs = true;
};

struct RunOptions {
  /// A run that takes longer ends in an `Error`. 0 means no deadline.
  double timeoutSeconds = 0;
  /// Is asked on the calling thread, about every 20 ms. True ends the run in an
  /// `Error`.
  std::function<bool()> isCancelled;
  /// Leaves a GPU model's outputs on its device.
  bool keepOutputsOnDevice = false;
  /// The `cudaStream_t` on which the caller writes device inputs and reads
  /// device outputs: a run starts after the work queued there. 1 is CUDA's
  /// legacy default stream, and 0 stands for all streams.
  intptr_t stream = 1;
};

/// An input or an output. Sizes that may vary are `kDynamic`.
struct TensorSpec {
  std::string name;
  DType dtype;
  Dims shape;
};

/// One caller's plans, memory and state. One thread may use it at a time.
class PIRC_API Session {
public:
  Session(Session &&) noexcept;
  Session &operator=(Session &&) noexcept;
  ~Session();

  /// Returns the outputs in the model's order. The inputs are only read, and
  /// the outputs are the caller's to keep. After a failure, the session still
  /// works.
  std::vector<Tensor> run(const std::map<std::string, TensorView> &inputs,
                          const RunOptions &options = {});
  /// As above, with the inputs in the model's order too. It builds no map or
  /// vector, and reuses the memory of earlier outputs that are no longer held.
  void run(std::span<const TensorView> inputs, std::span<Tensor> outputs,
           const RunOptions &options = {});

  /// Copies of the parameters that the program writes, as they are now.
  std::map<std::string, Tensor> state() const;

  /// Writes what the session has learned. A .pdiparams holds the network's own
  /// parameters, for its inference program. Any other path gets a .mlirbc of
  /// the program with all of its state, from which a new session goes on
  /// exactly.
  void save(const std::string &path) const;

  /// Gives those parameters their first values again.
  void reset();

  /// Copies a tensor from the host to a GPU model's device, or back.
  Tensor toDevice(const TensorView &tensor) const;
  Tensor toHost(const TensorView &tensor) const;

private:
  friend class Model;
  friend struct internal::Access;
  explicit Session(std::unique_ptr<internal::SessionState> impl);
  std::unique_ptr<internal::SessionState> impl;
};

/// A compiled program with its weights. It never changes, so threads may share
/// it.
class PIRC_API Model {
public:
  /// `path` is a folder with inference.json and its .pdiparams, either file or
  /// their common prefix, Paddle's printed PIR, a .mlir or a .mlirbc; or "-"
  /// for standard input.
  static Model load(const std::string &path, const Options &options = {});

  /// From the contents of a program's file, in any format, and of a .pdiparams.
  /// They are not needed once this returns.
  static Model loadFromMemory(std::string_view program,
                              std::string_view weights = {},
                              const Options &options = {});

  /// Writes a .mlirbc of the simplified program and its weights, for any device
  /// and precision. An old file is replaced only by a whole new one.
  void save(const std::string &path) const;
  /// What `save` writes.
  std::string serialize() const;

  /// The N of "cuda:N", or -1 for the CPU.
  int gpuIndex() const;
  const std::vector<TensorSpec> &inputs() const;
  const std::vector<TensorSpec> &outputs() const;
  Session session() const;

private:
  friend struct internal::Access;
  explicit Model(std::shared_ptr<internal::ModelState> impl)
      : impl(std::move(impl)) {}
  std::shared_ptr<internal::ModelState> impl;
};

} // namespace pirc

#endif // PIRC_MODEL_H

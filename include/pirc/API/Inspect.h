// What pirc-run and the Python package need beyond the public interface.
// Internal: it may change.

#ifndef PIRC_API_INSPECT_H
#define PIRC_API_INSPECT_H

#include "pirc/Model.h"

#include <optional>

namespace pirc {
class OutputFiles;
} // namespace pirc

namespace pirc::internal {

/// Refuses an input whose sizes are not the declared ones. Each interface has
/// its own way to declare others, which it can add to `cause`.
struct PIRC_API UndeclaredSize : Error {
  UndeclaredSize(const std::string &cause, std::string input, const Dims &shape)
      : Error(cause + "Options::shapes"), cause(cause), input(std::move(input)),
        shape(shape) {}

  std::string cause, input;
  /// What would admit the input.
  Dims shape;
};

struct ModelInfo {
  std::vector<TensorSpec> inputs, outputs;
  std::map<std::string, int64_t> opCounts;
  std::vector<std::string> unsupportedOps;
};

/// Needs no weights, and works on a model with unsupported ops too.
PIRC_API ModelInfo describeModel(const std::string &path,
                                 const Options &options);

/// Keeps `outputs` from replacing the model's files with another kind.
PIRC_API void protectSource(const Model &model, OutputFiles &outputs);

/// In bytes: what a session's last run needed, and the most that it still has
/// the memory for.
struct Demand {
  size_t last, peak;
};

PIRC_API Demand demandOf(Session &session);

/// One instruction, per run.
struct ProfileEntry {
  std::string op, kernel, types, location;
  double calls = 0, seconds = 0, flops = 0;
};

PIRC_API std::vector<ProfileEntry>
profile(Session &session, const std::map<std::string, TensorView> &inputs,
        int runs);

/// An instruction's seconds on one core, and on several if the lengths of its
/// tasks were the only limit.
struct Parallelism {
  double alone = 0, together = 0;
};

/// In the order of `profile`'s entries.
PIRC_API std::vector<Parallelism>
profileTasks(const Model &model,
             const std::map<std::string, TensorView> &inputs, int threads,
             int runs);

/// What a run spends on plans if its shapes are new, and what they need.
struct PlanProfile {
  double seconds;
  size_t arenaBytes, liveBytes;
};

PIRC_API PlanProfile
profilePlans(Session &session, const std::map<std::string, TensorView> &inputs);

/// A model, and the same program at -O0 in f32.
struct ModelPair {
  Model model, reference;
};

PIRC_API ModelPair loadWithReference(const std::string &path,
                                     const Options &options);

struct Verification {
  int64_t valuesCompared = 0;
  /// Names the first value whose error, as a share of its norm, is beyond the
  /// tolerance. Empty if there is none.
  std::string departure;
  double tolerance = 0;
};

/// By default, the tolerance suits the coarsest float that is computed in:
/// `precision`, or one that the program itself has.
PIRC_API Verification verify(const ModelPair &models,
                             const std::map<std::string, TensorView> &inputs,
                             DType precision, std::optional<double> tolerance);

} // namespace pirc::internal

#endif // PIRC_API_INSPECT_H

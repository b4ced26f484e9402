// Gradients and fine-tuning. Like Model.h, this is public and has no MLIR.

#ifndef PIRC_TRAINING_H
#define PIRC_TRAINING_H

#include "pirc/Model.h"

#include <optional>

namespace pirc {

struct GradientOptions {
  /// The output to differentiate, which is summed. By default, the only one.
  std::string of;
  /// Inputs and parameters, or patterns such as "linear_1.*" for trainable
  /// parameters. By default, all of those that the output depends on.
  std::vector<std::string> wrt;
};

/// As `Model::load`. The gradients follow the model's own outputs, each under
/// the name NAME@GRAD.
PIRC_API Model loadWithGradients(const std::string &path,
                                 const GradientOptions &gradients,
                                 const Options &options = {});

struct TrainingOptions {
  /// "cross_entropy", "binary_cross_entropy", "mse", "l1" or "ctc", which add
  /// the input `label`; or "output", if the output is a loss already.
  std::string loss = "cross_entropy";
  /// "sgd", "momentum", "adam" or "adamw".
  std::string optimizer = "adam";
  /// Without one, each step takes it as the input `learning_rate`.
  std::optional<double> learningRate = 1e-3;
  /// Decoupled for "adamw", and added to the gradient for the others.
  double weightDecay = 0;
  /// The largest 2-norm of all the gradients together; 0 for no limit.
  double clipNorm = 0;
  /// As `of` and `wrt` above, but only parameters can be trained.
  std::string output;
  std::vector<std::string> parameters;
};

/// As `Model::load`, but each run of a session is one step of training. The
/// first output is `loss`, and the model's own follow it.
PIRC_API Model loadForTraining(const std::string &path,
                               const TrainingOptions &training,
                               const Options &options = {});

} // namespace pirc

#endif // PIRC_TRAINING_H

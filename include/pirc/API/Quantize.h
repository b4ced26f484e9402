// Quantises a model on samples, for pirc-run and the Python package.
// Internal: it may change.

#ifndef PIRC_API_QUANTIZE_H
#define PIRC_API_QUANTIZE_H

#include "pirc/Model.h"

#include <optional>

namespace pirc::internal {

struct QuantizeOptions {
  /// The most that an output's error may be, as a share of its norm.
  double maxError = 0.05;
  /// Needs no samples. Any that are given measure the error.
  bool weightsOnly = false;
  /// Gets a line now and then. It may throw, to stop the work.
  std::function<void(const std::string &)> onProgress;
};

struct QuantizeReport {
  struct FloatLayer {
    std::string name, reason;
  };

  int64_t samples = 0, quantizedLayers = 0;
  std::vector<FloatLayer> floatLayers;
  /// Whether matmuls take a scale for each row as they run.
  bool scalesRows = false;
  /// Of the worst output; unknown without samples.
  std::optional<double> error;
  size_t floatBytes = 0, quantizedBytes = 0;
};

/// The report for a reader, in lines.
PIRC_API std::string describe(const QuantizeReport &report);

class PIRC_API Calibrator {
public:
  /// `output` is checked now, and written by `finish`.
  Calibrator(const std::string &path, const std::string &output,
             const Options &options, QuantizeOptions settings);
  Calibrator(const Calibrator &) = delete;
  Calibrator &operator=(const Calibrator &) = delete;
  ~Calibrator();

  /// The model in floats.
  const Model &model() const;
  /// Runs a sample, whose inputs are in the model's order. Only a few are kept.
  void add(std::span<const TensorView> inputs);
  QuantizeReport finish();

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace pirc::internal

#endif // PIRC_API_QUANTIZE_H

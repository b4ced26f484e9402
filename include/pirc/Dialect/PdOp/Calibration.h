// Writes `quantize_linear` and `dequantize_linear` into a program, with scales
// from the ranges that its layers' inputs were seen to have.

#ifndef PIRC_DIALECT_PDOP_CALIBRATION_H
#define PIRC_DIALECT_PDOP_CALIBRATION_H

#include "pirc/Dialect/PdOp/PdOpDialect.h"
#include "pirc/Runtime/Statistics.h"

#include <map>

namespace pirc::pd {

enum class Quantization : uint8_t {
  None,
  /// The layer's input stays in floats.
  Weights,
  /// Its input has fixed scales.
  Static,
  /// Each row of its input gets a scale as the program runs.
  PerRow,
};

/// An op with constant weights.
struct WeightedLayer {
  mlir::Operation *op;
  std::string name;
  /// Why it can only stay in floats, or null.
  const char *reason = nullptr;
  /// What it takes otherwise.
  Quantization usual = Quantization::None;
  bool isMatmul = false;
  /// Of its input. The caller fills these in, and counts its operations.
  ChannelRanges ranges;
  ChannelCovariance covariance;
  double flops = 0;
};

class Calibration {
public:
  /// For a program whose images are in NHWC, and that has no fusions.
  Calibration(mlir::ModuleOp module, bool weightsOnly);
  ~Calibration();

  /// A copy in which each layer's origin is its index.
  mlir::OwningOpRef<mlir::ModuleOp> numbered() const;
  /// Chooses the scales, once the ranges are filled in.
  void settle();
  /// A copy with these forms of the layers. It sets `None` for a layer that
  /// would gain nothing beside the others.
  mlir::OwningOpRef<mlir::ModuleOp>
  build(llvm::MutableArrayRef<Quantization> forms);
  /// Frees the weights that were made for copies, which must be gone.
  void releaseCopies();

  std::vector<WeightedLayer> layers;

private:
  struct State;
  std::unique_ptr<State> state;
};

/// Makes the program return, in place of each result that jumps, such as an
/// `argmax` or the boxes that NMS keeps, the floats that it is computed from.
void returnContinuousValues(mlir::func::FuncOp program);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_CALIBRATION_H

// Calibration samples from a folder.

#ifndef PIRC_TOOLS_PIRC_RUN_SAMPLES_H
#define PIRC_TOOLS_PIRC_RUN_SAMPLES_H

#include "pirc/Model.h"
#include "llvm/ADT/ArrayRef.h"

namespace pirc {

/// The folder's .npy and .npz files, in the order of their names.
std::vector<std::string> listSamples(const std::string &folder);
/// The inputs in the model's order: a .npy is its only input, and a .npz has an
/// array of each one's name.
std::vector<Tensor> readSample(const std::string &path,
                               llvm::ArrayRef<TensorSpec> specs);

} // namespace pirc

#endif // PIRC_TOOLS_PIRC_RUN_SAMPLES_H

// Tensors to and from the command line and .npy files.

#ifndef PIRC_TOOLS_PIRC_RUN_FILES_H
#define PIRC_TOOLS_PIRC_RUN_FILES_H

#include "pirc/Model.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace pirc {

/// Each flag is NAME=FILE.npy, or NAME=1x3x8x8xf32 for seeded random data.
std::map<std::string, Tensor> readInputs(const std::vector<std::string> &flags,
                                         llvm::ArrayRef<TensorSpec> specs);
/// For each input that is missing. An unknown batch is 1, and other unknown
/// sizes are 64.
void addRandomInputs(llvm::ArrayRef<TensorSpec> specs,
                     std::map<std::string, Tensor> &inputs);
void writeOutputs(llvm::StringRef folder, llvm::ArrayRef<TensorSpec> specs,
                  llvm::ArrayRef<Tensor> outputs);

} // namespace pirc

#endif // PIRC_TOOLS_PIRC_RUN_FILES_H

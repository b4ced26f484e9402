// Tensors to and from the command line and .npy files.

#ifndef PIRC_TOOLS_PIRC_RUN_FILES_H
#define PIRC_TOOLS_PIRC_RUN_FILES_H

#include "pirc/API/WriteFile.h"
#include "pirc/Model.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace pirc {

/// Each flag is NAME=FILE.npy, or NAME=1x3x8x8xf32 for seeded random data.
/// The files are protected from `written`.
std::map<std::string, Tensor> readInputs(const std::vector<std::string> &flags,
                                         llvm::ArrayRef<TensorSpec> specs,
                                         OutputFiles &written);
/// For each input that is missing. An unknown batch is 1, and other unknown
/// sizes are 64.
void addRandomInputs(llvm::ArrayRef<TensorSpec> specs,
                     std::map<std::string, Tensor> &inputs);
void writeOutputs(llvm::StringRef folder, llvm::ArrayRef<TensorSpec> specs,
                  llvm::ArrayRef<Tensor> outputs, OutputFiles &files);

} // namespace pirc

#endif // PIRC_TOOLS_PIRC_RUN_FILES_H

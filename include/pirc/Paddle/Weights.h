// Paddle's .pdiparams: one record per parameter, in the order of their sorted
// names, and with no name of its own.

#ifndef PIRC_PADDLE_WEIGHTS_H
#define PIRC_PADDLE_WEIGHTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "pirc/Support/Tensor.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>

namespace pirc::paddle {

/// The tensors share the file's memory, and need not be aligned. Throws an
/// `Error` that names the file.
std::vector<Tensor>
readWeights(const std::shared_ptr<llvm::MemoryBuffer> &file);

/// An owner for a part of a mapped file. It drops those pages once nothing
/// needs them, so that weights are not in memory twice while they are being
/// packed.
std::shared_ptr<void> holdPages(const std::shared_ptr<llvm::MemoryBuffer> &file,
                                const TensorView &record);
void writeWeights(const std::map<std::string, Tensor> &weights,
                  llvm::raw_ostream &os);

/// The names of the parameters that have no value yet, sorted.
std::vector<std::string> unboundParameters(mlir::func::FuncOp program);
/// Gives them their values. Throws an `Error` if the records do not match.
void bindWeights(mlir::func::FuncOp program, llvm::ArrayRef<Tensor> records);

} // namespace pirc::paddle

#endif // PIRC_PADDLE_WEIGHTS_H

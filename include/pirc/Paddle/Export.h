#ifndef PIRC_PADDLE_EXPORT_H
#define PIRC_PADDLE_EXPORT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "pirc/Paddle/Program.h"

#include <map>

namespace pirc::paddle {

struct Exported {
  Block program;
  /// Empty if the parameters have no values. Borrows from the module.
  std::map<std::string, Tensor> weights;
};

/// Expands pirc's own ops. Reports an error for what Paddle cannot express.
std::optional<Exported> exportProgram(mlir::func::FuncOp program,
                                      Format format = Format::V4);

} // namespace pirc::paddle

#endif // PIRC_PADDLE_EXPORT_H

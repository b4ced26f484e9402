#ifndef PIRC_LIB_PADDLE_LEGACY_PRUNE_H
#define PIRC_LIB_PADDLE_LEGACY_PRUNE_H

#include "pirc/Paddle/Program.h"

namespace pirc::paddle::legacy {

/// Removes the ops, and the results of ifs and whiles, that no output needs.
/// Translation makes a result of every variable that a block writes, and those
/// that nothing reads need not even have one type.
void prune(Block &program);

} // namespace pirc::paddle::legacy

#endif // PIRC_LIB_PADDLE_LEGACY_PRUNE_H

#ifndef PIRC_LIB_PADDLE_ONEDNN_H
#define PIRC_LIB_PADDLE_ONEDNN_H

#include "pirc/Paddle/Program.h"

namespace pirc::paddle {

/// Rewrites what Paddle's oneDNN passes made into the plain ops that it came
/// from. An op or a setting that has no such form stays, for import to refuse.
void raiseOneDnnOps(Block &program);

} // namespace pirc::paddle

#endif // PIRC_LIB_PADDLE_ONEDNN_H

// `phi_kernel.copy`, as an instruction like any other.

#ifndef PIRC_INTERPRETER_TRANSFER_H
#define PIRC_INTERPRETER_TRANSFER_H

#include "pirc/Runtime/Kernel.h"

namespace pirc::interp {

const OpSchema &transferSchema();
std::unique_ptr<Kernel> createTransfer(Place from, Place to);

} // namespace pirc::interp

#endif // PIRC_INTERPRETER_TRANSFER_H

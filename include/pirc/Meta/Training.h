// What the rules of gradient ops and optimisers share. They go by the names in
// an op's schema; GradientBase.td says how those are made.

#ifndef PIRC_META_TRAINING_H
#define PIRC_META_TRAINING_H

#include "pirc/Meta/Rules.h"

namespace pirc {

/// "x" for "x_grad", and "x_grad" for "x_grad_grad2".
inline std::string_view differentiatedName(std::string_view name) {
  return name.substr(0, name.rfind("_grad"));
}

/// The operand of a gradient op that has the shape of its forward op's operand
/// `name`: that operand itself, one of its gradients, or else the result's.
unsigned operandShapedLike(const Call &call, std::string_view name);

/// Each result has the type of the operand whose gradient it is.
void inferGradients(const Call &call);
/// Each result has the type of the operand that it replaces.
void inferUpdate(const Call &call);

} // namespace pirc

#endif // PIRC_META_TRAINING_H

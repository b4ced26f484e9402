// The elementwise ops of a fusion, as a list of steps.

#ifndef PIRC_META_STEPS_H
#define PIRC_META_STEPS_H

#include "pirc/Meta/Call.h"

#include <optional>

namespace pirc {

enum class StepKind : uint8_t {
#define PIRC_FUSIBLE(Name) Name,
#include "pirc/Meta/Fusible.inc"
};

/// In the order of their kinds.
std::span<const OpSchema *const> fusibleOps();
inline const OpSchema &schemaOf(StepKind kind) {
  return *fusibleOps()[static_cast<size_t>(kind)];
}
/// How many tensors a step of this kind reads: from 1 to 3.
int arityOf(StepKind kind);

/// Whether the op is a reduction whose steps come before it. They compute what
/// it reduces, from its first operand and their own inputs.
bool takesProducer(const OpSchema &op);
/// The shape of what such steps compute.
Dims producedShape(const Call &call);

/// Whether the steps give u8, whatever they compute in.
inline bool endsInLevels(std::span<const Step> steps) {
  return !steps.empty() && steps.back().kind == StepKind::RoundToU8;
}

/// The step, on the first inputs, that computes a call; if there is one.
std::optional<Step> stepOf(const Call &call);
/// Why the call cannot have its steps, or null. Its results have their types.
const char *checkSteps(const Call &call);

} // namespace pirc

#endif // PIRC_META_STEPS_H

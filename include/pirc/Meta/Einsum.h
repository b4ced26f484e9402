#ifndef PIRC_META_EINSUM_H
#define PIRC_META_EINSUM_H

#include "pirc/Support/Tensor.h"

#include <string>
#include <vector>

namespace pirc {

/// An einsum's equation, with one label for each axis: the digits stand for the
/// axes of an ellipsis, counted from its end.
struct EinsumLabels {
  EinsumLabels(std::string_view equation, std::span<const TensorView> tensors);

  std::vector<std::string> operands;
  std::string result;
};

} // namespace pirc

#endif // PIRC_META_EINSUM_H

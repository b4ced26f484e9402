// NumPy's .npy format.

#ifndef PIRC_SUPPORT_NPY_H
#define PIRC_SUPPORT_NPY_H

#include "pirc/Support/Tensor.h"

#include <string>
#include <string_view>

namespace pirc {

/// Reads any version, order and endianness into a row-major tensor.
Tensor parseNpy(std::string_view file);

/// What precedes the tensor's bytes in its file.
std::string npyHeader(const TensorView &tensor);

} // namespace pirc

#endif // PIRC_SUPPORT_NPY_H

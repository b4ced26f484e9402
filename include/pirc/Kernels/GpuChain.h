#ifndef PIRC_KERNELS_GPUCHAIN_H
#define PIRC_KERNELS_GPUCHAIN_H

#include "pirc/Kernels/Bodies/Chain.h"

#include <span>
#include <string>

namespace pirc {

/// Steps as the GPU runs them.
struct GpuChain {
  explicit GpuChain(std::span<const Step> steps);

  std::string type;
  body::Chain<> body{};
};

} // namespace pirc

#endif // PIRC_KERNELS_GPUCHAIN_H

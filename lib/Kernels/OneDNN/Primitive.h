#ifndef PIRC_LIB_KERNELS_ONEDNN_PRIMITIVE_H
#define PIRC_LIB_KERNELS_ONEDNN_PRIMITIVE_H

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Epilogue.h"

#include <oneapi/dnnl/dnnl.hpp>

namespace pirc::onednn {

using Desc = dnnl::memory::desc;

const dnnl::engine &engine();
inline constexpr DTypeSet kDTypes{DType::F32, DType::BF16};
const char *checkEpilogue(const Call &call);
const char *checkIsa(const Call &call, const Cpu &cpu);
Desc describe(DType dtype, const Dims &shape, const Dims &strides);

/// A convolution or a matmul in oneDNN, with what it can of its epilogue as
/// post-ops. Operand 0 is the source, and operand 1 the weights, which are
/// packed if constant.
class Primitive : public Kernel {
public:
  std::unique_ptr<KernelPlan> plan(const Call &call) const final;
  void run(const Call &call) const override;
  bool hasPacked(size_t operand) const final {
    return operand == 1 && packed.data;
  }

protected:
  /// A call in oneDNN's terms. `sums` is its result before any broadcasting.
  struct Problem {
    Desc source, weights, bias;
    Dims sums;
    /// oneDNN's shape and strides of the sums.
    Dims resultShape, resultStrides;
    int64_t channelAxis;
    Epilogue epilogue;
  };

  virtual Epilogue epilogueOf(const Call &call) const = 0;
  virtual Problem problemOf(const Call &call) const = 0;
  /// Returns an empty descriptor if oneDNN has no implementation.
  virtual dnnl::primitive_desc
  create(const Call &call, const Problem &problem, const Desc &result,
         const dnnl::primitive_attr &attributes) const = 0;

  /// Packs constant weights once, in the layout that suits inputs of a nominal
  /// size. For the subclass's constructor to call.
  void pack(const Call &call);
  /// Runs the plan's primitive alone. Returns false if there is none, as the
  /// input is empty.
  bool execute(const Call &call, void *source, void *bias, void *sums) const;

private:
  struct Plan;
  dnnl::primitive_desc createFor(const Call &call, Problem problem,
                                 const Desc &weights) const;

  Tensor packed;
  Desc packedDesc;
};

void addConvKernels(KernelRegistry &registry);
void addIntegerKernels(KernelRegistry &registry);
void addMatmulKernels(KernelRegistry &registry);

} // namespace pirc::onednn

#endif // PIRC_LIB_KERNELS_ONEDNN_PRIMITIVE_H

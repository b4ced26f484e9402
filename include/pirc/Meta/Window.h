// The geometry of convolutions and pools, which rules and kernels share.

#ifndef PIRC_META_WINDOW_H
#define PIRC_META_WINDOW_H

#include "pirc/Meta/Rules.h"

namespace pirc {

struct ConvAttrs {
  template <class Op>
  static ConvAttrs of(const Op &op) {
    return {op.strides,          op.paddings,   op.dilations,
            op.paddingAlgorithm, op.dataFormat, op.groups};
  }

  Ints strides, paddings, dilations;
  std::string_view paddingAlgorithm, dataFormat;
  int64_t groups;
};

struct ConvGeometry : ImageLayout {
  /// A transposed convolution's windows slide over its result, but their `in`
  /// is still the operand's size.
  template <class Op>
  static ConvGeometry of(const Op &op) {
    if constexpr (requires { op.outputSize; })
      return {op.x, op.filter, ConvAttrs::of(op), op.outputPadding,
              op.outputSize};
    else
      return {op.input, op.filter, ConvAttrs::of(op)};
  }

  ConvGeometry(const TensorView &input, const TensorView &filter,
               const ConvAttrs &attrs);

  Dims inputShape() const { return shape(inChannels, h.in, w.in); }
  Dims outputShape() const { return shape(outChannels, h.out, w.out); }
  /// Of a convolution that is not transposed.
  Dims filterShape() const {
    return {outChannels,
            inChannels == kDynamic ? kDynamic : inChannels / groups, h.size,
            w.size};
  }
  Dims inputStrides() const { return strides(inChannels, h.in, w.in); }
  Dims outputStrides() const { return strides(outChannels, h.out, w.out); }

  bool transposed = false;
  int64_t inChannels = 0, outChannels = 0, groups = 1;
  Window h{}, w{};

private:
  ConvGeometry(const TensorView &input, const TensorView &filter,
               const ConvAttrs &attrs, Ints outputPadding,
               const TensorView &outputSize);
  void readOperands(const TensorView &input, const TensorView &filter,
                    const ConvAttrs &attrs);
};

} // namespace pirc

#endif // PIRC_META_WINDOW_H

#ifndef PIRC_META_CALL_H
#define PIRC_META_CALL_H

#include "pirc/Meta/OpSchema.h"
#include "pirc/Support/Message.h"

#include <limits>
#include <numeric>

namespace pirc {

class KernelContext;

/// In a `Role::Shape` operand of i64, an element that is not known yet.
inline constexpr int64_t kUnknown = std::numeric_limits<int64_t>::min();

/// The `data_format` of an op, or that a kernel needs.
enum class Layout : uint8_t { Any, NCHW, NHWC };

/// How a kernel that has a choice computes its op.
enum class Algorithm : uint8_t { Direct, Winograd };

/// One use of an op: what its rule reads and writes, and its kernel too.
struct Call {
  const OpSchema *schema = nullptr;
  std::span<const AttrValue> attrs;
  /// How many tensors each of the schema's operands has.
  std::span<const int32_t> groupSizes;
  std::span<const TensorView> operands;
  /// A result of dtype `None` is not wanted, or not produced.
  std::span<TensorView> results;
  /// Null until the op runs.
  KernelContext *context = nullptr;
  /// The elementwise ops that are fused into the call.
  std::span<const Step> steps;
  Algorithm algorithm = Algorithm::Direct;
  /// By operand, while a kernel is being chosen.
  std::span<const uint8_t> isConstant;

  std::span<const TensorView> operandList(unsigned group) const {
    size_t start = 0;
    for (unsigned i = 0; i < group; ++i)
      start += groupSizes[i];
    return operands.subspan(start, groupSizes[group]);
  }
  /// The operands after the schema's, which only the steps read.
  std::span<const TensorView> stepInputs() const {
    return operands.subspan(std::reduce(groupSizes.begin(), groupSizes.end()));
  }
  const TensorView *optionalOperand(unsigned group) const {
    return groupSizes[group] ? operandList(group).data() : nullptr;
  }
  /// An op's result lists all have the same length.
  std::span<TensorView> resultList(unsigned group) const;
  TensorView *optionalResult(unsigned group) const {
    TensorView &result = resultList(group).front();
    return result.dtype == DType::None ? nullptr : &result;
  }

  /// The schema's entry for `operands[index]`.
  const OperandSpec &specOf(size_t index) const;
  /// The first three of its host operands and then its attributes, as numbers.
  std::array<double, 3> constants() const;
  /// `Any` if the op has no `data_format`.
  Layout layout() const;
  /// The dtype that kernels are keyed by.
  DType keyType() const;
};

/// The base of the structs that ODS generates, one per op, which give the
/// parts of a call their names and types.
struct OpView {
  explicit OpView(const Call &call) : call(call) {}
  const Call &call;
};

/// Checks the call's structure, dtypes and attributes, then applies the op's
/// rule to set the types of its results. Inference, the verifier and run-time
/// allocation all go through here. Throws an `Error` for a bad call.
void inferResults(const Call &call);

/// Whether the two types could describe the same tensor.
bool areCompatible(const TensorView &a, const TensorView &b);

} // namespace pirc

#endif // PIRC_META_CALL_H

// What ODS says about an op, in a form that needs no MLIR.

#ifndef PIRC_META_OPSCHEMA_H
#define PIRC_META_OPSCHEMA_H

#include "pirc/Meta/Step.h"
#include "pirc/Support/DTypeSet.h"

#include <span>
#include <string>
#include <variant>
#include <vector>

namespace pirc {

struct Call;

enum class Arity : uint8_t { One, Optional, List };

/// What an op does with an operand. Passes go by this, never by op names.
enum class Role : uint8_t {
  /// Elements to compute with. All of an op's data has one dtype, its key.
  Data,
  /// Data that a kernel may pack, and that keeps its order in any layout.
  Weights,
  /// Float parameters and statistics, which kernels get in at least f32.
  Param,
  /// Positions, which kernels get as i64.
  Index,
  /// Elements of a dtype of their own, such as a mask.
  Other,
  /// A quantised layer's integer weights and zero points. They keep their
  /// dtype,
  /// and their order in any layout.
  Levels,
  /// Only the operand's shape and dtype are read.
  Type,
  /// A few numbers that the kernel reads on the host.
  Host,
  /// As `Host`, and the result's shape may depend on them.
  Shape,
};

constexpr bool isData(Role role) {
  return role == Role::Data || role == Role::Weights;
}

struct OperandSpec {
  std::string_view name;
  Arity arity;
  Role role;
  DTypeSet dtypes;
};

struct ResultSpec {
  std::string_view name;
  Arity arity;
};

/// Attributes have one width here, whatever a Paddle release stored.
using AttrValue = std::variant<bool, int64_t, double, std::string, DType,
                               std::vector<int64_t>, std::vector<double>>;
/// In the order of `AttrValue`'s alternatives.
enum class AttrKind : uint8_t { Bool, Int, Float, String, DType, Ints, Floats };

struct AttrSpec {
  std::string_view name;
  AttrKind kind;
  /// The tag of the value, or of its elements, in Paddle's newest format.
  std::string_view paddleTag;
  /// Null if the attribute is required.
  AttrValue (*makeDefault)();
  /// The values that a string may take; any, if this is empty.
  std::span<const std::string_view> choices;
};

/// How mixed precision treats an op.
enum class AmpClass : uint8_t {
  /// Runs low if its data already is.
  Follow,
  /// Always runs low.
  White,
  /// Stays in f32 at O1.
  BlackAtO1,
  /// Stays in f32.
  Black,
};

enum class OpFlag : uint8_t {
  /// Each result element depends on the same element of the broadcast operands.
  Elementwise,
  /// The result is the first operand's memory under another shape.
  View,
  /// Results are copies of data elements: no arithmetic touches them.
  MovesData,
  /// The kernel, not the rule, finds the results' sizes.
  DataDependent,
  /// Two runs may differ, so the op is never folded or merged.
  Random,
  /// The op is rewritten into others, and has no kernel.
  Decomposed,
  /// The op says how a tensor is quantised. Though `Decomposed`, it stays in
  /// the program, on constants too, until that is compiled for a device.
  Quantizes,
  /// The op treats all axes alike but those that its `axis` names.
  AlongAxis,
  /// The op is fastest with its channels last.
  PrefersChannelsLast,
  /// Its kernels apply a fusion's elementwise ops to their results.
  TakesEpilogue,
  /// Its portable kernel leaves its main step to Kernels/Collectives.h.
  UsesCollectives,
  /// Paddle gives the op a `place` attribute.
  HasPlace,
  /// Paddle has only the op's `name_` form, so export gives it copies to write.
  OnlyInplaceInPaddle,
  /// The op is pirc's own, made by rewrites. Paddle does not know it.
  Internal,
  /// It is Paddle's gradient of the op that its name starts with.
  IsGradient,
  /// It is an optimiser's step, whose kernels cannot fail.
  Updates,
  /// Its result is a filter, which keeps its order in any layout.
  GivesWeights,
};

struct AliasPair {
  unsigned result;
  unsigned operand;
  bool operator==(const AliasPair &) const = default;
};

struct OpSchema {
  /// Without the dialect: "conv2d".
  std::string_view name;
  std::string_view family;
  std::string_view summary;
  std::string_view description;
  std::span<const OperandSpec> operands;
  std::span<const AttrSpec> attrs;
  /// Those that only an earlier format version has.
  std::span<const AttrSpec> retiredAttrs;
  std::span<const ResultSpec> results;
  /// Results that every kernel can write over an operand of the same size.
  std::span<const AliasPair> inplace;
  /// The operands that Paddle's `name_` form overwrites with results.
  std::span<const AliasPair> mutations;
  AmpClass amp;
  /// Further names under which AMP's lists may hold the op.
  std::span<const std::string_view> ampNames;
  unsigned flags;
  /// The one shape and dtype rule. Call it through `inferResults`.
  void (*rule)(const Call &);
  /// Whether `mutations` apply, given the attributes.
  bool (*mutates)(const Call &);
  /// Whether the results' shapes are the same for any contents of the operands.
  bool (*hasFixedShape)(const Call &);
  /// Whether a step of the kind `step` computes the call. Null if none ever
  /// does.
  bool (*fuses)(const Call &);
  StepKind step;
  double (*countFlops)(const Call &);
  /// A bound on the operations of a call, for deciding whether to fold it.
  double (*boundWork)(const Call &);

  constexpr bool has(OpFlag flag) const {
    return flags >> static_cast<unsigned>(flag) & 1;
  }
  /// The position of an attribute or operand, or -1.
  int findAttr(std::string_view attrName) const;
  int findOperand(std::string_view operandName) const;
};

/// Every op that pirc defines, by family.
std::vector<const OpSchema *> builtinSchemas();

} // namespace pirc

#endif // PIRC_META_OPSCHEMA_H

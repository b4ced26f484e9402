// Appends Paddle 3's ops to a `Block`.
//
// Many old ops translate by the ranks of their operands, which old programs
// often misstate. So each new op's rule is applied at once. Translations go by
// the ranks and dtypes that it gives, but not by the sizes: those change with
// the inputs' declared shapes, and are settled later by type inference.

#ifndef PIRC_LIB_PADDLE_LEGACY_BUILDER_H
#define PIRC_LIB_PADDLE_LEGACY_BUILDER_H

#include "ProgramDesc.h"
#include "pirc/Meta/OpSchema.h"

#include <deque>

namespace pirc::paddle::legacy {

/// A value of the new program, or none.
struct Ref {
  explicit operator bool() const { return id != kNullValue; }
  bool operator==(const Ref &) const = default;

  int64_t id = kNullValue;
};

/// What one of an op's operands or results has: a value, none, or a list.
struct Group : SmallVector<Ref, 1> {
  Group() = default;
  Group(ArrayRef<Ref> refs) : SmallVector(refs) {}
  Group(Ref ref) {
    if (ref)
      push_back(ref);
  }
};

using Attributes = std::vector<std::pair<std::string, Attribute>>;

Attribute listOf(Ints values);
Attribute listOfFloats(ArrayRef<double> values);
Attribute attributeOf(DType dtype);
/// The schema of one of pirc's ops that Paddle has too, or null.
const OpSchema *findSchema(StringRef name);

class Builder {
public:
  explicit Builder(Block &block) : block(&block) {}

  /// Appends an op that has a schema. `declared` has the types that the old
  /// program states for each result: none, if an optional one is not wanted.
  std::vector<Group> create(const OpSchema &schema, ArrayRef<Group> operands,
                            Attributes attrs,
                            ArrayRef<std::vector<TensorView>> declared);
  /// As `create`, and gives the first result.
  Ref make(StringRef name, ArrayRef<Group> operands, Attributes attrs = {});
  /// Appends any op, whose results have been defined.
  Op &append(std::string name, ArrayRef<Ref> operands, ArrayRef<Ref> results,
             Attributes attrs = {});
  Ref define(Type type);
  Value valueOf(Ref ref) const { return {ref.id, values[ref.id].type}; }

  /// Of an array, that of its elements, with no dtype until one is written.
  const TensorView &typeOf(Ref ref) const { return values[ref.id].type.tensor; }
  int64_t rankOf(Ref ref) const { return typeOf(ref).rank(); }
  bool isArray(Ref ref) const {
    return values[ref.id].type.kind == Type::Array;
  }
  /// Whether both are arrays, or both tensors of one dtype and rank.
  bool haveSameKind(Ref a, Ref b) const;
  /// Null unless the value is a small constant.
  const Tensor *contentsOf(Ref ref) const;

  Ref ints(Ints list);
  Ref full(const Dims &shape, double value, DType dtype);
  /// A constant of rank 0 with `like`'s dtype.
  Ref number(double value, Ref like);
  /// The operand that an attribute of numbers stands for.
  Ref constant(const Attribute &attr, StringRef name);
  /// Stands for a variable that nothing has set: an empty array or tensor.
  Ref placeholder(const Type &type);

  Ref cast(Ref x, DType dtype);
  Ref scale(Ref x, double factor, double bias = 0);
  Ref clip(Ref x, double low, double high);
  Ref squeeze(Ref x, const Dims &axes);
  Ref unsqueeze(Ref x, const Dims &axes);
  /// Makes one axis of those in [from, to), which may be none.
  Ref flatten(Ref x, int64_t from, int64_t to);
  Ref slice(Ref x, int64_t axis, int64_t from, int64_t to);
  Ref concat(ArrayRef<Ref> parts, int64_t axis = 0);
  /// The sizes of x's axes [from, to), as a list.
  Ref sizes(Ref x, int64_t from, int64_t to);
  /// Joins tensors of one size each into a list of i64.
  Ref joinSizes(ArrayRef<Ref> sizes);

  /// Appends an `if` with empty regions and no results.
  Op &createIf(Ref condition);
  /// Gives an `if` one more result, which is one of two values.
  Ref addResult(Op &ifOp, Ref ifTrue, Ref ifFalse);
  /// Old variables could change their dtype and rank, and Paddle starts one
  /// that has no value yet as a number. This gives such a number `like`'s kind,
  /// and returns any other value as it is.
  Ref conform(Ref value, Ref like);

  /// Where ops are appended.
  Block *block;
  /// What messages call the ops that are appended: the variable that they set.
  StringRef label;

private:
  struct Known {
    Type type;
    Tensor contents;
  };

  std::vector<TensorView> infer(const OpSchema &schema,
                                ArrayRef<Group> operands,
                                const Attributes &attrs,
                                std::vector<TensorView> results) const;

  std::deque<Known> values = std::deque<Known>(1);
  size_t operandCount = 0, opCount = 0;
};

} // namespace pirc::paddle::legacy

#endif // PIRC_LIB_PADDLE_LEGACY_BUILDER_H

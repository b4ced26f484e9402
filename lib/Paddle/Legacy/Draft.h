// One old op on its way to becoming new ones.

#ifndef PIRC_LIB_PADDLE_LEGACY_DRAFT_H
#define PIRC_LIB_PADDLE_LEGACY_DRAFT_H

#include "Builder.h"
#include "pirc/Support/Message.h"

namespace pirc::paddle::legacy {

class Draft;

/// How an old op is translated: a row of the table in OpTable.cpp.
///
/// Slots and attributes are matched with the new op's by name, with no regard
/// to case or underscores, so that "OutSize" is `out_size`. Otherwise "X" or
/// "Input" is the first operand, and "Out", "Output" or "Y" the first result.
/// An input goes before an attribute of the same name.
struct Translation {
  StringRef type;
  /// The new op, if it has another name.
  StringRef target;
  /// Old names and new. Of several with one new name, the first that the op has
  /// counts.
  std::vector<std::pair<StringRef, StringRef>> renames;
  /// Takes the place of `Draft::emit`, for an op that changed more than names.
  void (*rewrite)(Draft &) = nullptr;
  /// What an absent attribute meant, if the new op's default is another.
  std::vector<std::pair<StringRef, Attribute>> defaults;
  /// Attributes and inputs that change no result of this op.
  std::vector<StringRef> ignored;
};

/// Null if the op has none.
const Translation *findTranslation(StringRef type);
/// Whether an op gives the same results with the attribute as without.
bool hasNoEffect(StringRef name, const Attribute &attr);

/// A translation takes what it understands from the draft, by the new names.
/// What is left at the end is refused.
class Draft {
public:
  struct Output {
    StringRef name;
    ArrayRef<StringRef> variables;
    std::vector<Type> declared;
    bool isRead;
    Group values;
  };

  Draft(Builder &builder, const Translation &translation)
      : builder(builder), translation(translation),
        target(translation.target.empty() ? translation.type
                                          : translation.target) {}
  void addInput(StringRef slot, Group values);
  void addAttribute(StringRef name, const Attribute &attr);
  void addOutput(Output output);
  /// Translates the op, which sets the `values` of those outputs that it can.
  ArrayRef<Output> translate();

  bool hasInput(StringRef name) const;
  /// The one value of an input, which stays for `emit`.
  Ref peek(StringRef name) const;
  Ref take(StringRef name);
  /// The values of an input; else an attribute as a constant; else none.
  Group takeOperand(StringRef name);
  std::optional<Attribute> takeAttribute(StringRef name);
  int64_t takeInt(StringRef name, int64_t fallback);
  double takeFloat(StringRef name, double fallback);
  std::string takeString(StringRef name, StringRef fallback);
  std::vector<int64_t> takeInts(StringRef name);
  std::vector<double> takeFloats(StringRef name);
  /// Paddle's -1 is `DType::None`.
  DType takeDType(StringRef name, DType fallback);
  void set(StringRef name, Group values);
  void set(StringRef name, Attribute attr);

  /// Appends the op `target` with what is left, and returns its first result.
  Ref emit();
  Ref emit(StringRef name) { return target = name, emit(); }
  /// An output by its new name, or null.
  Output *findOutput(StringRef name);
  /// The type that the old program states for its main output.
  const Type &declared() { return mainOutput().declared.front(); }
  void setResult(Ref value) { mainOutput().values = value; }
  /// Does nothing if the op has no such output.
  void setOutput(StringRef name, Ref value);

  Builder &builder;
  const Translation &translation;
  StringRef target;

private:
  template <class T>
  struct Entry {
    StringRef name, oldName;
    T value;
    /// Lower goes first.
    size_t priority = 0;
  };

  std::pair<StringRef, size_t> renamed(StringRef oldName) const;
  Output &mainOutput();
  Attributes takeAttributes(const OpSchema &schema);

  std::vector<Entry<Group>> inputs;
  std::vector<Entry<Attribute>> attrs;
  std::vector<Output> outputs;
};

} // namespace pirc::paddle::legacy

#endif // PIRC_LIB_PADDLE_LEGACY_DRAFT_H

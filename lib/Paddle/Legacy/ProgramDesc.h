// A Paddle 1 or 2 program as it is stored: ops that read and write named
// variables, in blocks that control-flow ops refer to.

#ifndef PIRC_LIB_PADDLE_LEGACY_PROGRAMDESC_H
#define PIRC_LIB_PADDLE_LEGACY_PROGRAMDESC_H

#include "pirc/Paddle/Program.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Allocator.h"

#include <map>

namespace pirc::paddle::legacy {

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;

struct VarDesc {
  /// A tensor, an array with its elements' type, or something unsupported.
  Type type;
  /// Whether the weights have a record for it.
  bool isSaved = false;
};

/// An input or an output of an op, and the variables in it.
struct Slot {
  StringRef name;
  SmallVector<StringRef, 1> variables;
};

struct BlockDesc;

struct OpDesc {
  /// These throw an `Error` unless the slot has just one variable.
  StringRef input(StringRef slot) const;
  StringRef output(StringRef slot) const;
  const Attribute *find(StringRef attrName) const;

  StringRef type;
  /// Empty slots are left out. An attribute that names variables is an input.
  std::vector<Slot> inputs, outputs;
  std::vector<std::pair<StringRef, Attribute>> attrs;
  /// No block belongs to two ops.
  const BlockDesc *body = nullptr;
};

/// Empty if there is no such slot.
ArrayRef<StringRef> variablesIn(ArrayRef<Slot> slots, StringRef name);

struct BlockDesc {
  /// The declaration in this block or in one around it, or null.
  const VarDesc *lookup(StringRef name) const;

  const BlockDesc *parent = nullptr;
  llvm::DenseMap<StringRef, VarDesc> variables;
  std::vector<OpDesc> ops;
};

class ProgramDesc {
public:
  /// Throws an `Error` for a damaged program.
  explicit ProgramDesc(StringRef bytes);
  ProgramDesc(const ProgramDesc &) = delete;

  /// In the order of their records in a weight file.
  std::map<StringRef, const VarDesc *> savedVariables() const;

  /// The first is the program's own.
  std::vector<BlockDesc> blocks;

private:
  /// Holds all names.
  llvm::BumpPtrAllocator arena;
};

/// Throws an `Error` for a number that pirc has no dtype for.
DType dtypeOfCode(int64_t code);

} // namespace pirc::paddle::legacy

#endif // PIRC_LIB_PADDLE_LEGACY_PROGRAMDESC_H

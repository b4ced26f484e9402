// A program as Paddle stores or prints it. Both formats are read into this, and
// written from it, so that one importer and one exporter serve them both.

#ifndef PIRC_PADDLE_PROGRAM_H
#define PIRC_PADDLE_PROGRAM_H

#include "pirc/Support/Limits.h"
#include "pirc/Support/Tensor.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/raw_ostream.h"

#include <optional>
#include <variant>
#include <vector>

namespace pirc::paddle {

/// The id of an absent operand.
inline constexpr int64_t kNullValue = 0;
inline constexpr int64_t kNewestFormat = 4;
using pirc::kMaxNesting;

/// The versions of Paddle's JSON that can be written.
enum class Format : uint8_t { V3 = 3, V4 = kNewestFormat };

struct Type {
  enum Kind : uint8_t { Null, Tensor, List, Array, Unsupported };
  Kind kind = Null;
  TensorView tensor;
  std::vector<Type> elements;
  /// Of an unsupported type.
  std::string name;
};

struct Attribute {
  using List = std::vector<Attribute>;
  /// Dtypes and places are strings.
  std::variant<std::monostate, bool, int64_t, double, std::string, List> value;
  /// As `AttrSpec::paddleTag`. Only writers use it.
  std::string_view tag;
};

struct Value {
  int64_t id;
  Type type;
};

struct Op;

struct Block {
  std::vector<Value> arguments;
  std::vector<Op> ops;
};

struct Op {
  const Attribute *find(llvm::StringRef attrName) const;
  /// Throws an `Error` unless the attribute is there, and is a string.
  const std::string &string(llvm::StringRef attrName) const;

  /// With its dialect: "pd_op.add", "builtin.combine".
  std::string name;
  std::vector<int64_t> operands;
  std::vector<Value> results;
  std::vector<std::pair<std::string, Attribute>> attrs;
  std::vector<Block> regions;
  /// 0 in JSON.
  unsigned line = 0, column = 0;
};

/// How Paddle spells a dtype in attributes, in text and in JSON, and how it
/// numbers it in weight files.
struct DTypeNames {
  DType dtype;
  llvm::StringLiteral attribute, text, json;
  int code;
};
std::span<const DTypeNames> allDTypeNames();
const DTypeNames &namesOf(DType dtype);
/// A tensor type from what a file declares, which may be nonsense.
Type declaredTensor(llvm::StringLiteral DTypeNames::*spelling,
                    llvm::StringRef element, llvm::ArrayRef<int64_t> sizes);

/// These throw an `Error`. The one for text starts with "line:column: ".
Block readJson(llvm::StringRef json);
Block readText(llvm::StringRef text);
/// Whether the text is Paddle's printed PIR, as opposed to JSON or MLIR.
bool looksLikeText(llvm::StringRef text);
/// The log with all but its printed PIR blanked out, so that lines and columns
/// stay as they are; or nothing, if it has no op.
std::optional<std::string> findTextInLog(llvm::StringRef log);

void writeJson(const Block &program, llvm::raw_ostream &os,
               Format format = Format::V4);
void writeText(const Block &program, llvm::raw_ostream &os);

} // namespace pirc::paddle

#endif // PIRC_PADDLE_PROGRAM_H

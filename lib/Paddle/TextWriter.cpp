// Prints as Paddle 3 does, except that floats keep all of their digits.

#include "pirc/Paddle/Program.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

#include <charconv>

using namespace pirc;
using namespace pirc::paddle;

namespace {
class Printer {
public:
  explicit Printer(llvm::raw_ostream &os) : os(os) {}
  void print(const Block &block);

private:
  template <class Range>
  void printAll(const Range &range, llvm::StringRef separator) {
    llvm::interleave(
        range, os, [&](const auto &item) { print(item); }, separator);
  }
  void print(const Type &type);
  void print(const Attribute &attr);
  void print(int64_t id);
  void print(const Value &value);
  void printSignature(const Op &op);
  void print(const Op &op);

  llvm::raw_ostream &os;
  llvm::DenseMap<int64_t, const Type *> types;
  unsigned indent = 0;
};
} // namespace

void Printer::print(const Type &type) {
  if (type.kind == Type::List) {
    os << "vec[";
    printAll(type.elements, ",");
    os << ']';
  } else if (type.kind == Type::Tensor) {
    os << "tensor<";
    for (int64_t size : type.tensor.shape)
      os << size << 'x';
    os << namesOf(type.tensor.dtype).text << '>';
  } else if (type.kind == Type::Array) {
    os << "pd_op.tensor_array<" << namesOf(type.tensor.dtype).text << '>';
  } else {
    os << "<<NULL TYPE>>";
  }
}

void Printer::print(const Attribute &attr) {
  std::visit(llvm::makeVisitor(
                 [&](std::monostate) { os << "<#AttrNull>"; },
                 [&](bool flag) { os << (flag ? "true" : "false"); },
                 [&](int64_t integer) { os << integer; },
                 [&](double number) {
                   std::array<char, 32> digits;
                   os.write(
                       digits.data(),
                       std::to_chars(digits.begin(), digits.end(), number).ptr -
                           digits.data());
                 },
                 [&](const std::string &text) {
                   llvm::StringRef quote = attr.tag == "str" ? "\"" : "";
                   os << quote;
                   for (char c : text)
                     os << (c == '"' ? "\\" : "") << c;
                   os << quote;
                 },
                 [&](const Attribute::List &list) {
                   os << '[';
                   printAll(list, ",");
                   os << ']';
                 }),
             attr.value);
}

void Printer::print(int64_t id) {
  if (id == kNullValue)
    os << "<<NULL VALUE>>";
  else
    os << (id < 0 ? "%arg_" : "%") << std::abs(id) - 1;
}

void Printer::print(const Value &value) {
  types[value.id] = &value.type;
  print(value.id);
}

void Printer::printSignature(const Op &op) {
  os << '(';
  printAll(op.operands, ", ");
  os << ") {";
  auto attrs = op.attrs;
  llvm::sort(attrs, llvm::less_first());
  llvm::interleave(
      attrs, os,
      [&](const auto &attr) {
        os << attr.first << ':';
        print(attr.second);
      },
      ",");
  os << '}';
  if (op.regions.empty()) {
    os << " : (";
    llvm::interleaveComma(op.operands, os, [&](int64_t id) {
      print(id == kNullValue ? Type() : *types[id]);
    });
    os << ')';
  }
  os << " ->" << (op.results.empty() ? "" : " ");
  llvm::interleaveComma(op.results, os,
                        [&](const Value &result) { print(result.type); });
}

void Printer::print(const Op &op) {
  os.indent(indent) << '(';
  printAll(op.results, ", ");
  os << ") = \"" << op.name << "\" ";
  if (op.name == "pd_op.while") {
    os << "(cond=";
    print(op.operands.front());
    os << ", inputs=";
    printAll(llvm::drop_begin(op.operands), ", ");
    os << ')';
  } else {
    printSignature(op);
  }
  os << (op.regions.empty() ? "" : " ");
  printAll(op.regions, " else ");
  os << '\n';
}

void Printer::print(const Block &block) {
  os << "{\n";
  if (!block.arguments.empty()) {
    os.indent(indent) << '^';
    printAll(block.arguments, ", ");
    os << '\n';
  }
  indent += 4;
  printAll(block.ops, "");
  indent -= 4;
  os.indent(indent) << '}';
}

void paddle::writeText(const Block &program, llvm::raw_ostream &os) {
  Printer(os).print(program);
  os << '\n';
}

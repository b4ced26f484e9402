// Generates, from the ODS records, the side of each op that needs no MLIR: its
// schema, and a struct with its operands, attributes and results.

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/TableGen/Error.h"
#include "llvm/TableGen/Main.h"
#include "llvm/TableGen/Record.h"
#include "llvm/TableGen/TableGenBackend.h"

using namespace llvm;

namespace {

/// An operand, an attribute or a result.
struct Field {
  StringRef name;
  const Record *def;
  StringRef arity = "One";
};

struct OpRecord {
  explicit OpRecord(const Record *def);

  const Record *def;
  /// The struct's name: Conv2d, for Pd_Conv2dOp.
  StringRef name;
  std::vector<Field> operands, attrs, retiredAttrs, results;
  bool isFusible() const { return def->isSubClassOf("Pd_Fusible"); }
};

/// A member of the generated struct.
struct Member {
  std::string type, name, value;
};

} // namespace

static std::vector<Field> fieldsOf(const DagInit *dag) {
  std::vector<Field> fields;
  for (unsigned i = 0; i < dag->getNumArgs(); ++i) {
    Field field{dag->getArgNameStr(i), cast<DefInit>(dag->getArg(i))->getDef()};
    bool isList = field.def->isSubClassOf("Variadic");
    if (isList || field.def->isSubClassOf("Optional")) {
      field.arity = isList ? "List" : "Optional";
      field.def = field.def->getValueAsDef("baseType");
    } else if (field.def->getName() == "Pd_OptionalResult") {
      field.arity = "Optional";
    }
    fields.push_back(field);
  }
  return fields;
}

OpRecord::OpRecord(const Record *def)
    : def(def), name(def->getName().split('_').second.drop_back(2)),
      results(fieldsOf(def->getValueAsDag("results"))) {
  for (const Field &field : fieldsOf(def->getValueAsDag("arguments"))) {
    if (field.def->isSubClassOf("Pd_Retired"))
      retiredAttrs.push_back(
          {field.name, field.def->getValueAsDef("baseAttr")});
    else
      (field.def->isSubClassOf("Attr") ? attrs : operands).push_back(field);
  }
}

static std::vector<OpRecord> opsOf(const RecordKeeper &records) {
  std::vector<const Record *> defs = records.getAllDerivedDefinitions("Pd_Op");
  llvm::sort(defs, LessRecordByID());
  return {defs.begin(), defs.end()};
}

static StringRef familyOf(const OpRecord &op) {
  unsigned file = SrcMgr.FindBufferContainingLoc(op.def->getLoc().front());
  return sys::path::stem(SrcMgr.getMemoryBuffer(file)->getBufferIdentifier());
}

/// An attribute's C++ type as it is stored, and as the struct shows it.
static std::pair<StringRef, StringRef> typesOf(const Field &attr) {
  return StringSwitch<std::pair<StringRef, StringRef>>(
             attr.def->getValueAsString("kind"))
      .Case("Bool", {"bool", "bool"})
      .Case("Int", {"int64_t", "int64_t"})
      .Case("Float", {"double", "double"})
      .Case("String", {"std::string", "std::string_view"})
      .Case("DType", {"DType", "DType"})
      .Case("Ints", {"std::vector<int64_t>", "Ints"})
      .Case("Floats", {"std::vector<double>", "std::span<const double>"});
}

static Member tensorMember(const Field &field, size_t index, bool isOperand) {
  StringRef type = isOperand ? "const TensorView" : "TensorView";
  std::string name = convertToCamelFromSnakeCase(field.name);
  std::string list =
      formatv("call.{0}List({1})", isOperand ? "operand" : "result", index);
  if (field.arity == "List")
    return {formatv("std::span<{0}>", type), name, list};
  if (field.arity == "One")
    return {formatv("{0} &", type), name, list + ".front()"};
  return {formatv("{0} *", type), name,
          formatv("call.optional{0}({1})", isOperand ? "Operand" : "Result",
                  index)};
}

static std::vector<Member> membersOf(const OpRecord &op) {
  std::vector<Member> members;
  for (auto [i, operand] : enumerate(op.operands))
    members.push_back(tensorMember(operand, i, /*isOperand=*/true));
  for (auto [i, attr] : enumerate(op.attrs)) {
    auto [stored, shown] = typesOf(attr);
    members.push_back({shown.str(), convertToCamelFromSnakeCase(attr.name),
                       formatv("std::get<{0}>(call.attrs[{1}])", stored, i)});
  }
  for (auto [i, result] : enumerate(op.results))
    members.push_back(tensorMember(result, i, /*isOperand=*/false));
  return members;
}

static void emitViews(const RecordKeeper &records, raw_ostream &os) {
  emitSourceFileHeader("Typed views of op calls", os, records);
  os << "#pragma once\n#include \"pirc/Meta/Call.h\"\nnamespace pirc::ops {\n";
  for (const OpRecord &op : opsOf(records)) {
    os << "\nstruct " << op.name << " : OpView {\n"
       << "  static const OpSchema kSchema;\n"
       << "  explicit " << op.name << "(const Call &call);\n"
       << "  void infer() const;\n"
       << "  bool mutates() const;\n"
       << "  bool hasFixedShape() const;\n"
       << "  bool fuses() const;\n"
       << "  double flopsPerElement() const;\n"
       << "  double workPerElement() const;\n";
    for (const Member &member : membersOf(op))
      os << "  " << member.type << ' ' << member.name << ";\n";
    os << "};\n";
  }
  os << "} // namespace pirc::ops\n";
}

static std::string quoted(StringRef text) {
  return ("R\"ods(" + text.trim() + ")ods\"").str();
}

/// Emits an array, and returns an expression for a span of it.
static std::string emitTable(raw_ostream &os, StringRef type, const Twine &name,
                             ArrayRef<std::string> rows) {
  if (rows.empty())
    return "{}";
  os << "static constexpr " << type << " k" << name << "[] = {\n  "
     << join(rows, ",\n  ") << "};\n";
  return ("k" + name).str();
}

static std::string emitStrings(raw_ostream &os, const Twine &name,
                               ArrayRef<StringRef> strings) {
  return emitTable(os, "std::string_view", name,
                   to_vector(map_range(strings, quoted)));
}

static std::vector<std::string> aliasRows(const OpRecord &op, StringRef list) {
  auto position = [&](ArrayRef<Field> fields, StringRef name) {
    for (auto [i, field] : enumerate(fields))
      if (field.name == name)
        return i;
    PrintFatalError(op.def, "'" + list + "' names the unknown '" + name + "'");
  };
  std::vector<std::string> rows;
  for (const Record *alias : op.def->getValueAsListOfDefs(list))
    rows.push_back(formatv(
        "{{{0}, {1}}", position(op.results, alias->getValueAsString("result")),
        position(op.operands, alias->getValueAsString("operand"))));
  return rows;
}

static std::string attrRow(const OpRecord &op, const Field &attr,
                           raw_ostream &os) {
  StringRef init = attr.def->getValueAsString("initializer");
  std::string makeDefault =
      init.empty() ? std::string("nullptr")
                   : formatv("[]() -> AttrValue {{ {0} value = {1}; "
                             "return value; }",
                             typesOf(attr).first, init);
  return formatv(R"({{"{0}", AttrKind::{1}, "{2}", {3}, {4}})", attr.name,
                 attr.def->getValueAsString("kind"),
                 attr.def->getValueAsString("paddleTag"), makeDefault,
                 emitStrings(os, op.name + "_" + attr.name,
                             attr.def->getValueAsListOfStrings("choices")));
}

static void emitSchema(const OpRecord &op, raw_ostream &os) {
  std::vector<std::string> operands, attrs, retiredAttrs, results;
  for (const Field &operand : op.operands)
    operands.push_back(formatv(R"({{"{0}", Arity::{1}, Role::{2}, {3}})",
                               operand.name, operand.arity,
                               operand.def->getValueAsString("role"),
                               operand.def->getValueAsString("dtypes")));
  for (const Field &attr : op.attrs)
    attrs.push_back(attrRow(op, attr, os));
  for (const Field &attr : op.retiredAttrs)
    retiredAttrs.push_back(attrRow(op, attr, os));
  for (const Field &result : op.results)
    results.push_back(
        formatv(R"({{"{0}", Arity::{1}})", result.name, result.arity));
  std::vector<std::string> mutations = aliasRows(op, "mutations");
  if (mutations.empty() && !operands.empty())
    mutations.emplace_back("{0, 0}");
  std::string flags = "0U";
  for (StringRef flag : op.def->getValueAsListOfStrings("flags"))
    flags += formatv(" | 1U << unsigned(OpFlag::{0})", flag);

  if (op.def->getValueAsBit("usesCollectives"))
    flags += " | 1U << unsigned(OpFlag::UsesCollectives)";

  auto method = [&](StringRef name) -> std::string {
    return formatv("[](const Call &call) {{ return {0}(call).{1}(); }", op.name,
                   name);
  };
  auto total = [&](StringRef perElement) -> std::string {
    return formatv("[](const Call &call) {{ return {0}(call).{1}() * "
                   "double(call.results[0].numElements()); }",
                   op.name, perElement);
  };
  const std::string fields[] = {
      quoted(op.def->getValueAsString("opName")),
      quoted(familyOf(op)),
      quoted(op.def->getValueAsString("summary")),
      quoted(op.def->getValueAsString("description")),
      emitTable(os, "OperandSpec", op.name + "Operands", operands),
      emitTable(os, "AttrSpec", op.name + "Attrs", attrs),
      emitTable(os, "AttrSpec", op.name + "RetiredAttrs", retiredAttrs),
      emitTable(os, "ResultSpec", op.name + "Results", results),
      emitTable(os, "AliasPair", op.name + "Inplace", aliasRows(op, "inplace")),
      emitTable(os, "AliasPair", op.name + "Mutations", mutations),
      ("AmpClass::" + op.def->getValueAsString("amp")).str(),
      emitStrings(os, op.name + "AmpNames",
                  op.def->getValueAsListOfStrings("ampNames")),
      flags,
      method("infer"),
      method("mutates"),
      method("hasFixedShape"),
      op.isFusible() ? method("fuses") : "nullptr",
      op.isFusible() ? ("StepKind::" + op.name).str() : "{}",
      total("flopsPerElement"),
      total("workPerElement")};
  os << "constinit const OpSchema " << op.name << "::kSchema = {\n  "
     << join(ArrayRef(fields), ",\n  ") << "};\n";
}

static void emitMethods(const OpRecord &op, raw_ostream &os) {
  os << formatv("{0}::{0}(const Call &call) : OpView(call)", op.name);
  for (const Member &member : membersOf(op))
    os << ",\n  " << member.name << '(' << member.value << ')';
  os << " {}\n";
  if (StringRef rule = op.def->getValueAsString("rule"); !rule.empty())
    os << formatv("void {0}::infer() const {{ {1}; }\n", op.name, rule);
  for (StringRef test : {"mutates", "hasFixedShape", "fuses"})
    if (std::string field = (test + "If").str(); op.def->getValue(field))
      os << formatv("bool {0}::{1}() const {{ return {2}; }\n", op.name, test,
                    op.def->getValueAsString(field));
  for (StringRef cost : {"flopsPerElement", "workPerElement"})
    os << formatv("double {0}::{1}() const {{ return {2}; }\n", op.name, cost,
                  op.def->getValueAsString(cost));
}

static void emitSchemas(const RecordKeeper &records, raw_ostream &os) {
  emitSourceFileHeader("Op schemas", os, records);
  std::vector<OpRecord> ops = opsOf(records);
  for (const OpRecord &op : ops)
    os << "#include \"pirc/Meta/" << familyOf(op) << "Ops.h\"\n";
  os << "namespace pirc::ops {\n";
  for (const OpRecord &op : ops) {
    emitMethods(op, os << '\n');
    emitSchema(op, os);
  }
  os << "} // namespace pirc::ops\n";
}

static void emitBuiltinSchemas(const RecordKeeper &records, raw_ostream &os) {
  emitSchemas(records, os);
  os << "std::vector<const pirc::OpSchema *> pirc::builtinSchemas() {\n"
     << "  return {\n";
  for (const OpRecord &op : opsOf(records))
    os << "    &ops::" << op.name << "::kSchema,\n";
  os << "  };\n}\n";
}

static void emitExtensionSchemas(const RecordKeeper &records, raw_ostream &os) {
  for (const OpRecord &op : opsOf(records))
    if (op.isFusible())
      PrintFatalError(op.def, "only pirc's own ops can be Pd_Fusible");
  emitSchemas(records, os);
}

static void emitFusibleOps(const RecordKeeper &records, raw_ostream &os) {
  for (const OpRecord &op : opsOf(records))
    if (op.isFusible())
      os << "PIRC_FUSIBLE(" << op.name << ")\n";
  os << "#undef PIRC_FUSIBLE\n";
}

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  TableGen::Emitter::Opt views("gen-op-views", emitViews,
                               "Generate a struct for each op");
  TableGen::Emitter::Opt schemas(
      "gen-op-schemas", emitBuiltinSchemas,
      "Generate the schemas of pirc's ops, and their list");
  TableGen::Emitter::Opt extension(
      "gen-extension-schemas", emitExtensionSchemas,
      "Generate the schemas of another project's ops");
  TableGen::Emitter::Opt fusible("gen-fusible-ops", emitFusibleOps,
                                 "Generate the list of the ops that fuse");
  cl::ParseCommandLineOptions(argc, argv);
  return TableGenMain(argv[0]);
}

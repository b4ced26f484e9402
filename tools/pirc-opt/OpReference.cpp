#include "Emit.h"
#include "pirc/API/Pipeline.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"
#include "pirc/Kernels/Registration.h"

using namespace pirc;
using llvm::raw_ostream;
using llvm::StringRef;

static std::string_view suffixOf(Arity arity) {
  return arity == Arity::Optional ? "?" : arity == Arity::List ? "[]" : "";
}

static std::string spell(const AttrValue &value) {
  return std::visit(
      llvm::makeVisitor(
          [](bool flag) { return message(flag ? "true" : "false"); },
          [](const std::vector<double> &) { return message("[]"); },
          [](const auto &other) { return message(other); }),
      value);
}

static void emitSignature(const OpSchema &op, raw_ostream &os) {
  static constexpr std::string_view kRoles[] = {
      "data",      "weights",     "parameter",
      "index",     "tensor",      "levels",
      "type only", "on the host", "shape, on the host"};
  static constexpr std::string_view kKinds[] = {
      "bool", "int", "float", "string", "dtype", "ints", "floats"};
  os << "| Name | Is | Takes |\n|---|---|---|\n";
  for (const OperandSpec &operand : op.operands)
    os << message("| `", operand.name, suffixOf(operand.arity),
                  "` | operand: ", kRoles[static_cast<size_t>(operand.role)],
                  " | ", operand.dtypes, " |\n");
  for (const AttrSpec &attr : op.attrs) {
    os << message("| `", attr.name,
                  "` | attribute: ", kKinds[static_cast<size_t>(attr.kind)],
                  " | ");
    for (std::string_view choice : attr.choices)
      os << choice << (choice == attr.choices.back() ? "; " : ", ");
    os << (attr.makeDefault ? "default " + spell(attr.makeDefault())
                            : "required")
       << " |\n";
  }
  for (const ResultSpec &result : op.results)
    os << message("| `", result.name, suffixOf(result.arity),
                  "` | result | |\n");
}

static void emitKernels(const OpSchema &op, raw_ostream &os) {
  if (op.has(OpFlag::Decomposed)) {
    os << "Decomposed into other ops.\n";
    return;
  }
  std::map<Backend, DTypeSet> backends;
  for (const KernelDef &kernel : builtinKernels().kernelsOf(op))
    if (kernel.create)
      backends[kernel.backend] = backends[kernel.backend] | kernel.dtypes;
  os << "Kernels:";
  for (auto [backend, dtypes] : backends)
    os << message(" `", nameOf(backend), "` (", dtypes, ")");
  os << ".\n";
}

void pirc::emitOpReference(raw_ostream &os) {
  os << "# The pd_op ops\n\nGenerated from the ODS records and the kernel "
        "registry. `?` marks what is "
        "optional, and `[]` a list. A dtype with no kernel of its own is cast "
        "to a wider one. "
        "Paddle's in-place form of each op, `name_`, is read too.\n";
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  context.loadAllAvailableDialects();
  std::string_view family;
  for (const OpSchema *op : builtinSchemas()) {
    if (std::exchange(family, op->family) != op->family)
      os << "\n## " << family << '\n';
    os << "\n### " << op->name << "\n\n" << op->summary << ".\n";
    for (StringRef line : llvm::split(op->description, '\n'))
      os << line.trim() << '\n';
    if (op->has(OpFlag::Internal))
      os << "pirc's own: rewrites make it, and Paddle does not have it.\n";
    if (op->fuses)
      os << "It can be a step of a fusion.\n";
    if (mlir::OperationName(message("pd_op.", op->name), &context)
            .hasInterface<pd::GradientOp>())
      os << "It has a gradient rule.\n";
    emitSignature(*op, os << '\n');
    emitKernels(*op, os << '\n');
  }
}

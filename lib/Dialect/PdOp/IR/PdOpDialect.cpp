#include "mlir/Bytecode/BytecodeImplementation.h"
#include "pirc/Dialect/PdOp/StructureOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

#include "pirc/Dialect/PdOp/Interfaces.cpp.inc"
#include "pirc/Dialect/PdOp/PdOpDialect.cpp.inc"

namespace {
/// Stamps bytecode, so that earlier releases refuse it. Upgrade.cpp says what
/// each version changed.
struct FormatVersion : BytecodeDialectInterface {
  explicit FormatVersion(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}
  static constexpr uint64_t kCurrent = 2;

  void writeVersion(DialectBytecodeWriter &writer) const override {
    writer.writeVarInt(kCurrent);
  }
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const override {
    uint64_t version = 0;
    if (failed(reader.readVarInt(version)))
      return nullptr;
    if (version <= kCurrent)
      return std::make_unique<DialectVersion>();
    reader.emitError() << "the file has pd_op format version " << version
                       << ", and this pirc reads up to " << kCurrent;
    return nullptr;
  }
};
} // namespace

void PdOpDialect::initialize() {
  addArrayType();
  addStructureOps();
#define PIRC_FAMILY(family) add##family##Ops();
#include "pirc/Families.inc"
  addInterfaces<FormatVersion>();
}

Operation *PdOpDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements || elements.getType() != type)
    return nullptr;
  return ConstantOp::create(builder, loc, type, elements);
}

const OpSchema *pd::lookupSchema(MLIRContext *context, StringRef name) {
  std::optional<RegisteredOperationName> op =
      RegisteredOperationName::lookup(("pd_op." + name).str(), context);
  auto *interface = op ? op->getInterface<SchemaOp>() : nullptr;
  return interface ? &interface->getSchema() : nullptr;
}

func::FuncOp pd::findProgram(ModuleOp module) {
  auto functions = module.getOps<func::FuncOp>();
  if (llvm::hasSingleElement(functions) &&
      llvm::hasSingleElement((*functions.begin()).getBody()))
    return *functions.begin();
  emitError(module.getLoc(), "a program is one func.func with one block");
  return nullptr;
}

bool pd::hasDeclaredTypes(Operation *op) {
  auto program = op->getParentOfType<func::FuncOp>();
  // Nothing infers the types of a lowered program.
  return program && program->hasAttr(kDeclaredTypesAttr) &&
         !program->hasAttr(kDeviceAttr);
}

std::string pd::inputName(func::FuncOp program, unsigned index) {
  auto name = program.getArgAttrOfType<StringAttr>(index, kNameAttr);
  return name ? name.str() : message("arg", index);
}

std::string pd::outputName(func::FuncOp program, unsigned index) {
  auto name = program.getResultAttrOfType<StringAttr>(index, kNameAttr);
  return name ? name.str() : message("fetch_name_", index);
}

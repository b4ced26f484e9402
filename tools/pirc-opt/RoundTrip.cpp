#include "Emit.h"
#include "mlir/Parser/Parser.h"
#include "pirc/API/Bytecode.h"
#include "pirc/Support/Memory.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace pirc;

/// Whatever the command line would leave out of printed text is in this.
static std::string printWhole(ModuleOp module, bool isGeneric,
                              bool hasLocations) {
  constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();
  std::string text;
  llvm::raw_string_ostream os(text);
  module->print(os, OpPrintingFlags()
                        .elideLargeElementsAttrs(kNoLimit)
                        .elideLargeResourceString(kNoLimit)
                        .skipRegions(false)
                        .enableDebugInfo(hasLocations, /*prettyForm=*/false)
                        .printGenericOpForm(isGeneric));
  return text;
}

LogicalResult pirc::verifyRoundTrip(ModuleOp module) {
  // Locations are read, but not compared: MLIR flattens those that nest.
  auto essenceOf = [](ModuleOp op) {
    return printWhole(op, /*isGeneric=*/true, /*hasLocations=*/false);
  };
  auto textOf = [&](bool isGeneric) {
    return printWhole(module, isGeneric, /*hasLocations=*/true);
  };
  std::string wanted = essenceOf(module);
  auto check = [&](StringRef form, StringRef stored) -> LogicalResult {
    // MLIR finds the padding in bytecode from addresses, not from offsets.
    auto aligned = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
        stored.size(), form, llvm::Align(kAlignment));
    llvm::copy(stored, aligned->getBufferStart());
    // In the same context, resources would be given new names.
    MLIRContext context(module.getContext()->getDialectRegistry(),
                        MLIRContext::Threading::DISABLED);
    context.allowUnregisteredDialects(
        module.getContext()->allowsUnregisteredDialects());
    context.loadAllAvailableDialects();
    OwningOpRef<ModuleOp> again = parseSourceString<ModuleOp>(
        {aligned->getBufferStart(), stored.size()}, &context, form);
    if (again && essenceOf(*again) == wanted)
      return success();
    return emitError(module.getLoc(), "the program's ")
           << form
           << (again ? " reads back as another" : " does not read back");
  };
  return success(succeeded(check("text", textOf(/*isGeneric=*/false))) &&
                 succeeded(check("generic text", textOf(/*isGeneric=*/true))) &&
                 succeeded(check("bytecode", toBytecode(module))));
}

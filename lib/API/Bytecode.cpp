#include "pirc/API/Bytecode.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "pirc/Support/Message.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

static constexpr llvm::StringLiteral kProducer = "pirc, xxh3 ";
/// The producer follows the magic number and the version.
static constexpr size_t kProducerAt = 5,
                        kDigitsAt = kProducerAt + kProducer.size(),
                        kDigits = 16;

static std::string checksumOf(StringRef bytes) {
  return llvm::utohexstr(llvm::xxh3_64bits(bytes.substr(kDigitsAt + kDigits)),
                         /*LowerCase=*/true, kDigits);
}

std::string pirc::toBytecode(ModuleOp module) {
  std::string bytes, producer = kProducer.str() + std::string(kDigits, '0');
  llvm::raw_string_ostream os(bytes);
  require(succeeded(
              writeBytecodeToFile(module, os, BytecodeWriterConfig(producer))),
          "the program cannot be written as bytecode");
  bytes.replace(kDigitsAt, kDigits, checksumOf(bytes));
  return bytes;
}

void pirc::dropFolders(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](FileLineColRange loc) -> Attribute {
    auto name = StringAttr::get(loc.getContext(),
                                llvm::sys::path::filename(loc.getFilename()));
    if (isa<FileLineColLoc>(loc))
      return FileLineColLoc::get(name, loc.getStartLine(),
                                 loc.getStartColumn());
    return FileLineColRange::get(name, loc.getStartLine(), loc.getStartColumn(),
                                 loc.getEndLine(), loc.getEndColumn());
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/false,
                                        /*replaceLocs=*/true);
}

void pirc::verifyChecksum(llvm::MemoryBufferRef buffer) {
  StringRef bytes = buffer.getBuffer();
  if (isBytecode(buffer) && bytes.substr(kProducerAt).starts_with(kProducer))
    require(bytes.substr(kDigitsAt, kDigits) == checksumOf(bytes),
            buffer.getBufferIdentifier(),
            ": it is truncated or damaged: its checksum does not match");
}

#include "FileKinds.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "pirc/Paddle/Legacy.h"
#include "pirc/Support/Message.h"
#include "llvm/Support/Path.h"

using namespace pirc;
using namespace std::string_view_literals;
using llvm::StringRef;

namespace {
/// A file is of a kind if its name has one of the endings, or it has one of the
/// signatures at the offset. The first kind that fits counts.
struct Kind {
  std::vector<StringRef> endings;
  std::vector<std::string_view> signatures;
  StringRef description;
  /// Whether it may hold a model, which a folder's owner may have meant.
  bool holdsModel = true;
  size_t offset = 0;
};
} // namespace

static llvm::ArrayRef<Kind> foreignKinds() {
  static const Kind kKinds[] = {
      {{".onnx"},
       {},
       "an ONNX model; pirc reads Paddle's own formats, so use the Paddle "
       "model that it was converted from"},
      {{".nb"},
       {},
       "a Paddle Lite model; use the Paddle model that it was optimised from"},
      {{".pt", ".pth", ".safetensors"},
       {},
       "a checkpoint in another framework's format; pirc reads models that "
       "paddle.jit.save has exported"},
      {{".pdiparams.info"},
       {},
       "a note that Paddle keeps for training; name the folder that holds the "
       "model",
       false},
      {{".pdparams", ".pdopt"},
       {"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"},
       "a training checkpoint (a pickled .pdparams), which has no program; "
       "export the model with paddle.jit.save, or with its project's export "
       "script"},
      {{".tar"},
       {"ustar\0"sv, "ustar  "},
       "a tar archive; unpack it with 'tar -xf', and name the folder that "
       "holds the model",
       true,
       257},
      {{".zip"},
       {"PK\x03\x04"},
       "a zip archive; unpack it with 'unzip', and name the folder that holds "
       "the model"},
      {{".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"},
       {"\x1f\x8b", "BZh9", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "7z\xbc\xaf",
        "Rar!"},
       "a compressed archive; unpack it, and name the folder that holds the "
       "model"},
      {{".yml", ".yaml"},
       {},
       "a YAML file of settings, not a program; name the folder that holds the "
       "model",
       false},
      {{}, {"\x93NUMPY"}, "a NumPy array; give it to the model as an input"},
      {{},
       {"\x89PNG", "\xff\xd8\xff"},
       "a picture; a model takes it as an input, once it is an array"},
      {{},
       {"<!DOCTYPE html", "<!doctype html", "<html"},
       "a web page; download the raw file instead"}};
  return kKinds;
}

static bool hasEndingOf(const Kind &kind, StringRef path) {
  return llvm::any_of(kind.endings, [&](StringRef ending) {
    return path.ends_with_insensitive(ending);
  });
}

StringRef pirc::otherModelKind(StringRef path) {
  for (const Kind &kind : foreignKinds())
    if (kind.holdsModel && hasEndingOf(kind, path))
      return kind.description;
  return "";
}

static void refuseForeign(llvm::MemoryBufferRef file) {
  StringRef name = file.getBufferIdentifier();
  for (const Kind &kind : foreignKinds()) {
    StringRef bytes = file.getBuffer().substr(kind.offset);
    require(!hasEndingOf(kind, name) &&
                llvm::none_of(kind.signatures,
                              [&](StringRef signature) {
                                return bytes.starts_with(signature);
                              }),
            name, ": it is ", kind.description);
  }
}

/// A record starts with two versions and a count, which are nearly always 0.
static bool looksLikeWeights(StringRef bytes) {
  return bytes.find_first_not_of('\0') == 16;
}

bool pirc::isBinary(StringRef bytes) {
  return llvm::any_of(bytes.take_front(256), [](unsigned char byte) {
    return byte < '\t' || (byte > '\r' && byte < '\x1b');
  });
}

bool pirc::hasLegacyName(StringRef path) {
  StringRef name = llvm::sys::path::filename(path);
  return name.ends_with(".pdmodel") || name == "__model__" || name == "model";
}

bool pirc::isLegacyProgram(llvm::MemoryBufferRef file) {
  return paddle::looksLikeLegacy(file.getBuffer()) ||
         (hasLegacyName(file.getBufferIdentifier()) &&
          isBinary(file.getBuffer()) && !mlir::isBytecode(file));
}

void pirc::refuseForeignProgram(llvm::MemoryBufferRef file) {
  StringRef bytes = file.getBuffer(), name = file.getBufferIdentifier();
  if (mlir::isBytecode(file) || paddle::looksLikeLegacy(bytes) ||
      bytes.starts_with("{\"base_code\""))
    return;
  refuseForeign(file);
  // ONNX starts with its format's version, and then a string.
  require(!(bytes.size() > 2 && bytes[0] == '\x08' &&
            (bytes[2] == '\x12' || bytes[2] == '\x3a')),
          name, ": it is ", otherModelKind(".onnx"));
  require(!looksLikeWeights(bytes), name,
          ": it holds only weights; name the program, or its folder");
}

void pirc::refuseForeignWeights(llvm::MemoryBufferRef file) {
  if (file.getBuffer().starts_with(StringRef("\0\0\0\0", 4)))
    return;
  refuseForeign(file);
  require(!paddle::looksLikeLegacy(file.getBuffer()),
          file.getBufferIdentifier(), ": it is a program, not its weights");
}

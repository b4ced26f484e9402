// Finds and opens a model's files.

#include "FileKinds.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "pirc/API/Bytecode.h"
#include "pirc/API/Source.h"
#include "pirc/Paddle/Legacy.h"
#include "pirc/Support/Memory.h"
#include "pirc/Support/Message.h"
#include "llvm/Support/Path.h"

#include <unistd.h>

using namespace mlir;
using namespace pirc;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

/// What Paddle 1 calls a combined weight file.
static constexpr StringLiteral kLegacyWeights[] = {"__params__", "params"};

static std::string withExtension(StringRef file, StringRef extension) {
  SmallString<128> changed = file;
  path::replace_extension(changed, extension);
  return changed.str().str();
}

static std::string beside(StringRef file, StringRef name) {
  SmallString<128> other = path::parent_path(file);
  path::append(other, name);
  return other.str().str();
}

/// Sorted, and without hidden files. Sets `error` if it cannot be read.
static std::vector<std::string> listFolder(StringRef folder,
                                           std::error_code &error) {
  std::vector<std::string> entries;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    if (!path::filename(entry->path()).starts_with('.'))
      entries.push_back(entry->path());
  llvm::sort(entries);
  return entries;
}

/// The likeliest programs among a folder's entries. It often holds settings in
/// JSON too, and one model in both Paddle 3's format and an older one.
static std::vector<std::string> findPrograms(ArrayRef<std::string> entries) {
  auto rankOf = [](StringRef file) {
    bool isJson = file.ends_with(".json"),
         isSaved = path::filename(file) == "inference.mlirbc";
    if ((!isJson && !isSaved && !hasLegacyName(file)) || fs::is_directory(file))
      return 0;
    if (isSaved)
      return 2;
    if (path::filename(file) == "inference.json")
      return 6;
    if (fs::exists(withExtension(file, "pdiparams")))
      return isJson ? 5 : 4;
    return isJson ? 1 : 3;
  };
  std::vector<std::string> programs;
  int best = 1;
  for (const std::string &entry : entries) {
    int rank = rankOf(entry);
    if (rank > std::exchange(best, std::max(best, rank)))
      programs.clear();
    if (rank == best)
      programs.push_back(entry);
  }
  return programs;
}

/// Whether a JSON file is more likely to hold settings than a program.
static bool mayBeSettings(StringRef file) {
  return file.ends_with(".json") && path::stem(file) != "inference" &&
         !fs::exists(withExtension(file, "pdiparams"));
}

static void refuseNested(StringRef folder, ArrayRef<std::string> entries) {
  std::vector<std::string> models;
  for (const std::string &entry : entries)
    if (std::error_code error;
        !llvm::all_of(findPrograms(listFolder(entry, error)), mayBeSettings))
      models.push_back(entry);
  require(models.empty(), folder, ": the folder has no program, but ",
          models.size() == 1 ? "there is a model one level down; name "
                             : "there are models one level down; name one of ",
          llvm::join(models, ", "));
}

static std::string findInFolder(StringRef folder) {
  std::error_code error;
  std::vector<std::string> entries = listFolder(folder, error);
  require(!error, folder, ": cannot read the folder: ", error.message());
  std::vector<std::string> programs = findPrograms(entries);
  if (llvm::all_of(programs, mayBeSettings))
    refuseNested(folder, entries);
  if (programs.empty())
    for (const std::string &entry : entries)
      if (StringRef kind = otherModelKind(entry); !kind.empty())
        fail(folder, ": the folder has no program that pirc reads; ", entry,
             " is ", kind);
  require(!programs.empty(), folder,
          ": the folder has no inference.json, and no other .json, .pdmodel "
          "or __model__");
  require(programs.size() == 1, folder,
          ": the folder has several programs; name one of ",
          llvm::join(programs, ", "));
  return programs.front();
}

static std::string findProgram(StringRef given) {
  if (given == "-")
    return given.str();
  if (fs::is_directory(given))
    return findInFolder(given);
  bool exists = fs::exists(given);
  if (exists && llvm::is_contained(kLegacyWeights, path::filename(given)))
    return findInFolder(beside(given, "."));
  if (exists && !given.ends_with(".pdiparams"))
    return given.str();
  std::string prefix = exists ? withExtension(given, "") : given.str();
  for (const char *extension : {".json", ".pdmodel", ".mlirbc"})
    if (fs::exists(prefix + extension))
      return prefix + extension;
  require(!exists, given, ": it holds only weights, and neither ", prefix,
          ".json nor ", prefix, ".pdmodel exists");
  fail(prefix, ": no such file or folder");
}

static std::shared_ptr<llvm::MemoryBuffer> alignedCopy(StringRef bytes,
                                                       StringRef name) {
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      bytes.size(), name, llvm::Align(kAlignment));
  require(copy != nullptr, name, ": out of memory");
  llvm::copy(bytes, copy->getBufferStart());
  return copy;
}

static ModelFile openFile(const std::string &name, bool isProgram) {
  auto open = [&](bool isTerminated) {
    return llvm::MemoryBuffer::getFileOrSTDIN(name, /*IsText=*/false,
                                              isTerminated);
  };
  bool canReopen = name != "-" && fs::is_regular_file(name);
  // Text needs a zero after it. That would make a copy of all a saved model's
  // weights, if they end with a page.
  auto opened = open(isProgram && !canReopen);
  if (opened && isProgram && canReopen && !isBytecode(**opened))
    opened = open(true);
  require(bool(opened), name,
          isProgram ? ": cannot read it: " : ": cannot read the weights: ",
          opened.getError().message());
  ModelFile file{(*opened)->getBufferIdentifier().str(), std::move(*opened)};
  if (!isProgram)
    refuseForeignWeights(*file.bytes);
  if (name == "-")
    std::ignore = fs::status(STDIN_FILENO, file.status);
  else if (SmallString<128> real;
           !fs::real_path(name, real) && !fs::status(real, file.status))
    file.absolutePath = real.str();
  return file;
}

static ModelFile asProgram(ModelFile file) {
  StringRef text = file.bytes->getBuffer();
  require(!text.empty(), file.name, ": it is empty");
  require(!text.starts_with("version https://git-lfs"), file.name,
          ": it is a Git LFS pointer, not the program; run 'git lfs pull'");
  require(!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff"),
          file.name, ": it is saved as UTF-16; save it as UTF-8");
  refuseForeignProgram(*file.bytes);
  // MLIR finds the padding in bytecode from addresses, not from offsets.
  if (text.consume_front("\xef\xbb\xbf") ||
      !llvm::isAddrAligned(llvm::Align(kAlignment), text.data()))
    file.bytes = alignedCopy(text, file.name);
  verifyChecksum(*file.bytes);
  file.dropPages();
  return file;
}

void ModelFile::dropPages() const {
  if (bytes)
    bytes->dontNeedIfMmap();
  llvm::for_each(parts, std::mem_fn(&ModelFile::dropPages));
}

void ModelFile::requireUnchanged() const {
  llvm::for_each(parts, std::mem_fn(&ModelFile::requireUnchanged));
  fs::file_status now;
  if (!bytes ||
      bytes->getBufferKind() != llvm::MemoryBuffer::MemoryBuffer_MMap ||
      fs::status(absolutePath, now) || !fs::equivalent(now, status))
    return;
  require(now.getSize() == status.getSize() &&
              now.getLastModificationTime() == status.getLastModificationTime(),
          name, ": it was overwritten after the model was loaded from it");
}

static bool isInFolderOf(StringRef file, StringRef sibling) {
  SmallString<128> folder;
  return !fs::real_path(beside(sibling, "."), folder) &&
         file.starts_with((folder + (folder == "/" ? "" : "/")).str());
}

/// The name comes from the model, so it may not lead out of the model's folder.
/// A link may lead to where the program's own link does, as in a download
/// cache.
static std::string tensorFile(const ModelFile &program, StringRef name) {
  std::string file = beside(program.name, name);
  bool isPlain = !name.empty() && !name.contains('\0') &&
                 !path::is_absolute(name) &&
                 !llvm::is_contained(llvm::split(name, '/'), "..");
  SmallString<128> real;
  require(isPlain &&
              (fs::real_path(file, real) || isInFolderOf(real, program.name) ||
               isInFolderOf(real, program.absolutePath)),
          program.name, ": the file of its weight '", name,
          "' would be outside the model's folder");
  return file;
}

/// Paddle 1 saves a file for each tensor, unless it is given a name for all. If
/// one is missing, the result has its name and does not exist.
static ModelFile openTensorFiles(const ModelFile &program,
                                 const std::string &combined) {
  std::vector<std::string> names, missing;
  try {
    names = paddle::savedVariables(program.bytes->getBuffer());
  } catch (const Error &error) {
    fail(program.name, ": ", error.what());
  }
  ModelFile folder{beside(program.name, ".")};
  for (const std::string &name : names) {
    std::string file = tensorFile(program, name);
    if (fs::is_regular_file(file))
      folder.parts.push_back(openFile(file, /*isProgram=*/false));
    else
      missing.push_back(file);
  }
  if (missing.empty())
    return folder;
  return {folder.parts.empty() ? combined : missing.front()};
}

static ModelFile findWeights(const ModelFile &program) {
  SmallVector<std::string> names{withExtension(program.name, "pdiparams")};
  if (isBytecode(*program.bytes))
    return {names.front()};
  bool isLegacy = isLegacyProgram(*program.bytes);
  if (isLegacy)
    for (StringRef name : kLegacyWeights)
      names.push_back(beside(program.name, name));
  for (const std::string &name : names)
    if (fs::exists(name))
      return openFile(name, /*isProgram=*/false);
  if (!isLegacy)
    return {names.front()};
  return openTensorFiles(program, names[!path::has_extension(program.name)]);
}

ModelFiles ModelFiles::find(StringRef path, StringRef weights) {
  ModelFiles files{asProgram(openFile(findProgram(path), /*isProgram=*/true)),
                   {weights.str()},
                   !weights.empty()};
  if (files.weightsWereNamed)
    files.weights = openFile(files.weights.name, /*isProgram=*/false);
  else if (path != "-")
    files.weights = findWeights(files.program);
  return files;
}

ModelFiles ModelFiles::copyOf(StringRef program, StringRef weights) {
  auto copy = [](StringRef bytes, const char *name) {
    return ModelFile{name, alignedCopy(bytes, name)};
  };
  return {asProgram(copy(program, "<program>")),
          weights.empty() ? ModelFile() : copy(weights, "<weights>"),
          !weights.empty()};
}

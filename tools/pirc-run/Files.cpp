#include "Files.h"

#include "pirc/Support/Elements.h"
#include "pirc/Support/Npy.h"
#include "pirc/Support/Random.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

using namespace pirc;
using llvm::ArrayRef;
using llvm::StringRef;

/// Floats are in [-1, 1). Integers are 0 or 1, which is valid as an index or a
/// mask.
static std::optional<Tensor> makeRandom(StringRef type, uint64_t seed) {
  std::vector<int64_t> sizes;
  for (uint32_t size = 0; !type.consumeInteger(10, size); sizes.push_back(size))
    if (!type.consume_front("x"))
      return std::nullopt;
  std::optional<DType> dtype = parseDType(type);
  if (!dtype)
    return std::nullopt;
  Tensor tensor = Tensor::allocate(*dtype, Ints(sizes));
  double offset = kFloat.contains(*dtype) ? -1 : 0;
  for (int64_t i = 0, count = tensor.numElements(); i < count; ++i) {
    double value = 2 * uniformAt(seed, i) + offset;
    store(tensor, i, offset == 0 ? std::floor(value) : value);
  }
  return tensor;
}

static Tensor readInput(StringRef name, StringRef source) {
  try {
    if (std::optional<Tensor> random =
            makeRandom(source, llvm::xxh3_64bits(name)))
      return *random;
    auto file = llvm::MemoryBuffer::getFile(source, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
    require(bool(file), file.getError().message());
    return parseNpy((*file)->getBuffer());
  } catch (const Error &error) {
    fail(source, ": cannot read the input '", name, "': ", error.what());
  }
}

std::map<std::string, Tensor>
pirc::readInputs(const std::vector<std::string> &flags,
                 ArrayRef<TensorSpec> specs, OutputFiles &written) {
  std::map<std::string, Tensor> inputs;
  for (StringRef flag : flags) {
    require(flag.contains('='),
            "--input takes NAME=FILE.npy or NAME=1x3x8x8xf32, not '", flag,
            "'");
    // A name may hold a '=' too.
    StringRef name = flag.split('=').first;
    DType wanted = DType::None;
    for (const TensorSpec &spec : specs)
      if (spec.name.size() >= name.size() && flag.starts_with(spec.name + "="))
        std::tie(name, wanted) = std::tuple(StringRef(spec.name), spec.dtype);
    StringRef source = flag.drop_front(name.size() + 1);
    Tensor tensor = readInput(name, source);
    written.protect(source, FileKind::Array);
    if (wanted == DType::BF16 && tensor.dtype == DType::F32)
      tensor = convertTensor(tensor, wanted);
    require(inputs.emplace(name, tensor).second, "the input '", name,
            "' is given twice");
  }
  return inputs;
}

void pirc::addRandomInputs(ArrayRef<TensorSpec> specs,
                           std::map<std::string, Tensor> &inputs) {
  for (const TensorSpec &spec : specs) {
    TensorView type{spec.dtype, spec.shape};
    for (int64_t axis = 0; axis < type.rank(); ++axis)
      if (type.shape[axis] == kDynamic)
        type.shape[axis] = axis == 0 ? 1 : 64;
    if (!inputs.contains(spec.name))
      inputs[spec.name] = readInput(spec.name, message(type));
  }
}

static std::string fileNameFor(StringRef name) {
  std::string encoded;
  for (char c : name)
    if ((llvm::isASCII(c) && !llvm::isPrint(c)) ||
        StringRef("/\\%:*?\"<>|").contains(c))
      encoded += "%" + llvm::toHex(StringRef(&c, 1));
    else
      encoded += c;
  return encoded + ".npy";
}

void pirc::writeOutputs(StringRef folder, ArrayRef<TensorSpec> specs,
                        ArrayRef<Tensor> outputs, OutputFiles &files) {
  std::error_code error = llvm::sys::fs::create_directories(folder);
  require(!error, folder, ": cannot create the folder: ", error.message());
  for (auto [spec, output] : llvm::zip_equal(specs, outputs)) {
    Tensor tensor = output.dtype == DType::BF16
                        ? convertTensor(output, DType::F32)
                        : output;
    files.add(folder.str() + "/" + fileNameFor(spec.name), FileKind::Array,
              [&](llvm::raw_ostream &os) {
                os << npyHeader(tensor)
                   << StringRef(tensor.as<char>(), tensor.numBytes());
              });
  }
  files.commit();
}

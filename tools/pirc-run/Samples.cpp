#include "Samples.h"

#include "pirc/Support/Elements.h"
#include "pirc/Support/Npy.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <zlib.h>

using namespace pirc;
using llvm::StringRef;

std::vector<std::string> pirc::listSamples(const std::string &folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    StringRef name = llvm::sys::path::filename(entry->path());
    if (!name.starts_with(".") && (name.ends_with_insensitive(".npy") ||
                                   name.ends_with_insensitive(".npz")))
      paths.push_back(entry->path());
  }
  require(!error, folder, ": cannot list the samples: ", error.message());
  require(!paths.empty(), folder,
          ": there are no samples in it, as .npy or .npz files");
  llvm::sort(paths);
  return paths;
}

static std::string inflateAll(StringRef packed, uint32_t size) {
  // Deflate shrinks nothing by more than this.
  constexpr uint64_t kMostRatio = 1032;
  require(size <= kMostRatio * packed.size(), "the archive is damaged");
  std::string bytes(size, 0);
  z_stream stream{.next_in = const_cast<Bytef *>(packed.bytes_begin()),
                  .avail_in = uInt(packed.size()),
                  .next_out = reinterpret_cast<Bytef *>(bytes.data()),
                  .avail_out = size};
  inflateInit2(&stream, -MAX_WBITS);
  inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  return bytes;
}

/// The arrays of a ZIP archive, as `numpy.savez` and `savez_compressed` write
/// it.
static std::map<std::string, Tensor> parseNpz(StringRef file) {
  llvm::DataExtractor data(file, /*IsLittleEndian=*/true, /*AddressSize=*/4);
  auto field = [&](uint64_t offset, uint32_t size) {
    require(data.isValidOffsetForDataOfSize(offset, size),
            "the archive is damaged");
    return data.getUnsigned(&offset, size);
  };
  size_t end = file.rfind("PK\5\6");
  require(end != StringRef::npos, "it is not a whole .npz archive");
  std::map<std::string, Tensor> arrays;
  for (uint64_t left = field(end + 10, 2), entry = field(end + 16, 4); left > 0;
       --left) {
    uint64_t method = field(entry + 10, 2), packedSize = field(entry + 20, 4),
             nameSize = field(entry + 28, 2), header = field(entry + 42, 4);
    StringRef name = file.substr(entry + 46, nameSize),
              packed = file.substr(header + 30 + field(header + 26, 2) +
                                       field(header + 28, 2),
                                   packedSize);
    require(method == 0 || method == Z_DEFLATED, "'", name,
            "' is compressed in a way that NumPy does not use");
    std::string bytes =
        method == 0 ? packed.str() : inflateAll(packed, field(entry + 24, 4));
    require(crc32_z(0, StringRef(bytes).bytes_begin(), bytes.size()) ==
                field(entry + 16, 4),
            "'", name, "' is damaged");
    name.consume_back(".npy");
    arrays[name.str()] = parseNpy(bytes);
    entry += 46 + nameSize + field(entry + 30, 2) + field(entry + 32, 2);
  }
  return arrays;
}

std::vector<Tensor> pirc::readSample(const std::string &path,
                                     llvm::ArrayRef<TensorSpec> specs) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  require(bool(file), file.getError().message());
  std::map<std::string, Tensor> arrays;
  if (StringRef(path).ends_with_insensitive(".npz")) {
    arrays = parseNpz((*file)->getBuffer());
  } else {
    require(specs.size() == 1, "the model has ", specs.size(),
            " inputs, so each sample must be a .npz");
    arrays[specs[0].name] = parseNpy((*file)->getBuffer());
  }
  std::vector<Tensor> inputs;
  for (const TensorSpec &spec : specs) {
    auto array = arrays.extract(spec.name);
    require(!array.empty(), "the input '", spec.name, "' is missing");
    const Tensor &tensor = array.mapped();
    inputs.push_back(spec.dtype == DType::BF16 && tensor.dtype == DType::F32
                         ? convertTensor(tensor, spec.dtype)
                         : tensor);
  }
  if (!arrays.empty())
    fail("there is no input named '", arrays.begin()->first, "'");
  return inputs;
}

#include "pirc/Paddle/Weights.h"

#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Paddle/Program.h"
#include "pirc/Support/Platform.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/MemoryBuffer.h"

#include <set>

using namespace mlir;
using namespace pirc;
using llvm::DataExtractor;

/// The keys of the protobuf descriptor's two fields.
static constexpr uint8_t kDTypeKey = 0x08, kSizeKey = 0x10;

static TensorView readDescriptor(StringRef bytes) {
  DataExtractor data(bytes, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  uint64_t at = 0;
  require(data.getU8(&at) == kDTypeKey, "it is not a Paddle weight file");
  auto code = static_cast<int64_t>(data.getULEB128(&at));
  auto names = std::ranges::find(paddle::allDTypeNames(), code,
                                 &paddle::DTypeNames::code);
  require(code >= 0 && names != paddle::allDTypeNames().end(),
          "it holds Paddle's dtype number ", code, ", which is not supported");
  TensorView type{names->dtype};
  while (at < bytes.size()) {
    require(data.getU8(&at) == kSizeKey, "it has a malformed record");
    type.shape.append(static_cast<int64_t>(data.getULEB128(&at)));
    require(type.shape.back() >= 0, "it has a record of negative size");
  }
  return type;
}

static TensorView readRecord(StringRef &rest, size_t index) {
  auto take = [&](uint64_t size) {
    require(size <= rest.size(), "it is truncated in record ", index + 1);
    return std::exchange(rest, rest.drop_front(size)).take_front(size);
  };
  auto number = [&](size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, take(size).data(), size);
    return value;
  };
  require(number(4) == 0, index ? "it has a malformed record"
                                : "it is not a Paddle weight file");
  for (uint64_t levels = number(8); levels > 0; --levels)
    take(number(8));
  require(number(4) == 0, "it has a malformed record");
  TensorView record = readDescriptor(take(number(4)));
  record.data = const_cast<char *>(take(record.numBytes()).data());
  return record;
}

std::shared_ptr<void>
paddle::holdPages(const std::shared_ptr<llvm::MemoryBuffer> &file,
                  const TensorView &record) {
  return {record.data, [file, size = record.numBytes()](void *data) {
            if (file->getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap)
              platform::dropPages(data, size);
          }};
}

std::vector<Tensor>
paddle::readWeights(const std::shared_ptr<llvm::MemoryBuffer> &file) {
  StringRef rest = file->getBuffer();
  std::vector<Tensor> records;
  try {
    require(!rest.starts_with("version https://git-lfs"),
            "it is a Git LFS pointer, not the weights; run 'git lfs pull'");
    while (!rest.empty()) {
      TensorView record = readRecord(rest, records.size());
      records.push_back({record, holdPages(file, record)});
    }
  } catch (const Error &error) {
    fail(file->getBufferIdentifier(), ": ", error.what());
  }
  return records;
}

void paddle::writeWeights(const std::map<std::string, Tensor> &weights,
                          raw_ostream &os) {
  for (const auto &[name, tensor] : weights) {
    SmallString<64> descriptor;
    llvm::raw_svector_ostream fields(descriptor);
    llvm::encodeULEB128(namesOf(tensor.dtype).code, fields << kDTypeKey);
    for (int64_t size : tensor.shape)
      llvm::encodeULEB128(size, fields << kSizeKey);
    os.write_zeros(16); // Two versions, and no level-of-detail table.
    llvm::support::endian::write<uint32_t>(os, descriptor.size(),
                                           llvm::endianness::little);
    os << descriptor;
    os.write(tensor.as<char>(), tensor.numBytes());
  }
}

std::vector<std::string> paddle::unboundParameters(func::FuncOp program) {
  std::set<std::string> names;
  for (auto parameter : program.getOps<pd::ParameterOp>())
    if (!parameter.getValueAttr())
      names.insert(parameter.getParameterName().str());
  return {names.begin(), names.end()};
}

void paddle::bindWeights(func::FuncOp program, ArrayRef<Tensor> records) {
  std::vector<std::string> names = unboundParameters(program);
  require(records.size() == names.size(), "it holds ", records.size(),
          " tensors, but the program has ", names.size(),
          " parameters: it is truncated, or holds another model's weights");
  for (auto parameter : program.getOps<pd::ParameterOp>()) {
    if (parameter.getValueAttr())
      continue;
    StringRef name = parameter.getParameterName();
    const Tensor &record =
        records[llvm::lower_bound(names, name) - names.begin()];
    require(areCompatible(record, pd::typeOf(parameter)), "it holds ", record,
            " for '", name, "', which is ", pd::typeOf(parameter),
            ": these are another model's weights");
    parameter.setValueAttr(pd::toResource(program.getContext(), record, name));
  }
}

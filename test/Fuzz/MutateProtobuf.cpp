// Changes one field of a protobuf and mends the lengths around it, so that most
// results get past the decoder.

#include "Fuzzing.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/LEB128.h"

using namespace pirc;
using llvm::StringRef;

namespace {
enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
  uint64_t key;
  /// Without its length.
  std::string value;
};
} // namespace

static std::string varint(uint64_t number) {
  std::string bytes;
  llvm::raw_string_ostream os(bytes);
  llvm::encodeULEB128(number, os);
  return bytes;
}

/// Empty if the bytes are no message.
static std::vector<Field> parse(StringRef bytes) {
  llvm::DataExtractor data(bytes, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  llvm::DataExtractor::Cursor at(0);
  std::vector<Field> fields;
  while (at && !data.eof(at)) {
    uint64_t key = data.getULEB128(at), type = key & 7;
    if (type == kVarint) {
      fields.push_back({key, varint(data.getULEB128(at))});
      continue;
    }
    uint64_t size = type == kBytes     ? data.getULEB128(at)
                    : type == kFixed32 ? 4
                    : type == kFixed64 ? 8
                                       : bytes.size();
    fields.push_back({key, data.getBytes(at, size).str()});
  }
  return llvm::errorToBool(at.takeError()) ? std::vector<Field>() : fields;
}

static void collectStrings(StringRef bytes, std::vector<std::string> &strings) {
  if (llvm::all_of(bytes, llvm::isPrint))
    return strings.push_back(bytes.str());
  for (const Field &field : parse(bytes))
    if ((field.key & 7) == kBytes)
      collectStrings(field.value, strings);
}

static std::string mutate(StringRef bytes, llvm::ArrayRef<std::string> strings,
                          fuzz::Dice &dice) {
  std::vector<Field> fields = parse(bytes);
  if (fields.empty() || llvm::all_of(bytes, llvm::isPrint))
    return dice.pick(strings);
  // Long fields hold more to change.
  auto field = fields.begin() + dice.below(fields.size());
  if (auto other = fields.begin() + dice.below(fields.size());
      other->value.size() > field->value.size())
    field = other;
  auto bytesOf = [](auto number) {
    return std::string(reinterpret_cast<char *>(&number), sizeof number);
  };
  if (dice.oneIn(12))
    fields.erase(field);
  else if (dice.oneIn(12))
    fields.insert(field, Field(dice.pick(fields)));
  else if ((field->key & 7) == kVarint)
    field->value = varint(dice.integer());
  else if ((field->key & 7) == kBytes)
    field->value = mutate(field->value, strings, dice);
  else if ((field->key & 7) == kFixed64)
    field->value = bytesOf(dice.number());
  else
    field->value = bytesOf(static_cast<float>(dice.number()));
  std::string message;
  for (const auto &[key, value] : fields)
    message +=
        varint(key) + ((key & 7) == kBytes ? varint(value.size()) : "") + value;
  return message;
}

size_t fuzz::mutateProtobuf(char *data, size_t size, size_t room,
                            unsigned seed) {
  Dice dice(seed);
  std::vector<std::string> strings{""};
  collectStrings({data, size}, strings);
  std::string changed = mutate({data, size}, strings, dice);
  if (dice.oneIn(8) || changed.size() > room)
    return LLVMFuzzerMutate(data, size, room);
  return llvm::copy(changed, data) - data;
}

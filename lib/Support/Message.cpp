#include "pirc/Support/Message.h"

#include <charconv>

using namespace pirc;

MessagePart::MessagePart(double value) {
  std::array<char, 32> digits;
  text.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), value,
                                           std::chars_format::general, 6)
                                 .ptr);
}

MessagePart::MessagePart(DTypeSet dtypes) {
  for (DType dtype : dtypes.members())
    text.append(text.empty() ? "" : ", ").append(nameOf(dtype));
}

MessagePart::MessagePart(Ints list) : text("[") {
  for (int64_t value : list)
    text.append(text.size() > 1 ? ", " : "").append(std::to_string(value));
  text += ']';
}

MessagePart::MessagePart(const TensorView &tensor) {
  for (int64_t size : tensor.shape)
    text.append(size == kDynamic ? "?" : std::to_string(size)).append("x");
  text += nameOf(tensor.dtype);
}

std::string pirc::joinParts(std::initializer_list<MessagePart> parts) {
  std::string text;
  for (const MessagePart &part : parts)
    text += part.text;
  return text;
}

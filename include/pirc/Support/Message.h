// Builds messages, and throws them as errors.

#ifndef PIRC_SUPPORT_MESSAGE_H
#define PIRC_SUPPORT_MESSAGE_H

#include "pirc/Support/DTypeSet.h"
#include "pirc/Support/Error.h"
#include "pirc/Support/Tensor.h"

#include <concepts>
#include <string>

namespace pirc {

/// One piece of a message, spelled as users know it.
struct MessagePart {
  MessagePart(std::string_view text) : text(text) {}
  MessagePart(double value);
  MessagePart(std::integral auto value) : text(std::to_string(value)) {}
  MessagePart(DType dtype) : text(nameOf(dtype)) {}
  MessagePart(DTypeSet dtypes);
  MessagePart(Ints list);
  /// Spelled as a type: 1x?x8xf32.
  MessagePart(const TensorView &tensor);

  std::string text;
};

std::string joinParts(std::initializer_list<MessagePart> parts);

template <class... Parts>
std::string message(const Parts &...parts) {
  return joinParts({MessagePart(parts)...});
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts &...parts) {
  throw Error(message(parts...));
}

template <class... Parts>
void require(bool condition, const Parts &...parts) {
  if (!condition) [[unlikely]]
    fail(parts...);
}

} // namespace pirc

#endif // PIRC_SUPPORT_MESSAGE_H

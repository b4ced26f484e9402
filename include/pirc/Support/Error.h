#ifndef PIRC_SUPPORT_ERROR_H
#define PIRC_SUPPORT_ERROR_H

#include "pirc/Support/Export.h"

#include <stdexcept>

namespace pirc {

/// A refusal: the message names the file, the op and the cause.
class PIRC_API Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace pirc

#endif // PIRC_SUPPORT_ERROR_H

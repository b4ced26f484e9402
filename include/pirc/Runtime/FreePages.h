#ifndef PIRC_RUNTIME_FREEPAGES_H
#define PIRC_RUNTIME_FREEPAGES_H

#include <malloc.h>

namespace pirc {

/// Gives the system the free pages inside malloc's heap, which glibc would keep
/// for as long as a later block is in use. It takes milliseconds.
inline void returnFreePages() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

} // namespace pirc

#endif // PIRC_RUNTIME_FREEPAGES_H

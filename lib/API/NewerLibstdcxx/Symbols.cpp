// The two symbols that pirc and oneDNN need of libstdc++ beyond GCC 12's.
// Installed files depend on this library in place of libstdc++, and it depends
// on the system's. A bundled libstdc++ would clash with the one that a process
// has.

#include <cxxabi.h>
#include <exception>
#include <string>

extern "C" [[noreturn]] void
__cxa_call_terminate(void *exception) noexcept { // NOLINT
  if (exception)
    abi::__cxa_begin_catch(exception);
  std::terminate();
}

template void std::string::_M_replace_cold(char *, size_t, const char *, size_t,
                                           size_t);

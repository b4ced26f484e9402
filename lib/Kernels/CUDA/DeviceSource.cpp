#include "pirc/Kernels/Registration.h"

using namespace pirc;

const gpu::Source &pirc::deviceSource() {
  static const gpu::Source source = [] {
    gpu::Source made{.headers = {
#include "DeviceHeaders.inc"
                     }};
    for (const gpu::Header &header : made.headers)
      made.preamble += message("#include \"", header.name, "\"\n");
    for (const char *name :
         {"algorithm", "array", "bit", "cmath", "cstddef", "cstdint",
          "initializer_list", "limits", "memory", "numbers", "optional", "span",
          "string_view", "type_traits"})
      made.headers.push_back({name, "#include \"Prelude.cuh\"\n"});
    return made;
  }();
  return source;
}

# ASan, UBSan, assertions, and the coverage that guides libFuzzer.

# The checks left out need RTTI in MLIR, or stand at every pointer and find
# little that ASan does not. With them, or with inline checks, a build takes far longer.
add_compile_options(-gline-tables-only
  -fsanitize=address,undefined -fno-sanitize-recover=all
  -fno-sanitize=vptr,function,null,alignment,object-size,pointer-overflow
  -fsanitize-address-outline-instrumentation -fsanitize-address-use-after-return=never
  -fsanitize-coverage=inline-8bit-counters,pc-table)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=address,undefined)
target_compile_options(PircOptions INTERFACE -O1)
# LLVM's headers would poison memory that its prebuilt code then hands out.
target_compile_definitions(PircMLIR INTERFACE
  __asan_poison_memory_region=__asan_unpoison_memory_region)

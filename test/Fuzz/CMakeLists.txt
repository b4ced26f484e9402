# Other builds leave these out, but list them for clang-tidy.

add_library(PircFuzzing STATIC Fuzzing.cpp MutateProgram.cpp MutateProtobuf.cpp
  MutateTokens.cpp)
target_link_libraries(PircFuzzing PUBLIC PircLibrary)
pirc_use_mlir(PircFuzzing)

add_custom_target(pirc-fuzzers)
foreach(format Json Legacy Text Weights Npy Program)
  string(TOLOWER pirc-fuzz-${format} target)
  add_executable(${target} ${format}Fuzzer.cpp)
  target_link_libraries(${target} PRIVATE PircFuzzing)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  pirc_use_mlir(${target})
  add_dependencies(pirc-fuzzers ${target})
endforeach()

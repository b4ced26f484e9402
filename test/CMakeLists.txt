find_package(GTest REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS Unit/*.cpp)
add_executable(pirc-unit-tests ${sources})
target_link_libraries(pirc-unit-tests PRIVATE
  pirc PircInterpreter PircKernels simdjson::simdjson GTest::gmock GTest::gtest_main)
target_compile_definitions(pirc-unit-tests PRIVATE PIRC_ROOT="${PROJECT_SOURCE_DIR}")
target_compile_options(pirc-unit-tests PRIVATE -O1)
set_target_properties(pirc-unit-tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/Unit)

add_subdirectory(Fuzz EXCLUDE_FROM_ALL)
# It runs the compiler, which an emulated program cannot.
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(HostDevice)
  add_dependencies(pirc-unit-tests pirc_host_device)
endif()
if(TARGET PircNvrtc)
  target_link_libraries(pirc-unit-tests PRIVATE PircCudnn)
  target_compile_definitions(pirc-unit-tests PRIVATE PIRC_HAS_NVRTC)
endif()

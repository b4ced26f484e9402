cmake_minimum_required(VERSION 3.28)
project(pirc VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

option(PIRC_BUILD_TESTS "Build the tests" ON)

find_package(MLIR 21.1 REQUIRED CONFIG)
find_package(dnnl 3.13 REQUIRED CONFIG)
find_package(hwy REQUIRED CONFIG)
find_package(simdjson REQUIRED CONFIG)
find_package(Threads REQUIRED)

include(utils/cmake/Pirc.cmake)

add_subdirectory(tools/pirc-tblgen)
add_subdirectory(include/pirc)
add_subdirectory(lib)
add_subdirectory(tools)

# libpirc_cuda.so, the only part of pirc that needs CUDA.

# The toolchain's sysroot is not searched for librt, so leave it to the linker.
set(CUDAToolkit_rt_LIBRARY rt CACHE STRING "")
find_package(CUDAToolkit 13 QUIET)
find_path(CUDNN_INCLUDE_DIR cudnn.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../include)
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_BIN_DIR}/../lib)
if(NOT CUDAToolkit_FOUND OR NOT CUDNN_INCLUDE_DIR OR NOT CUDNN_LIBRARY)
  message(STATUS "CUDA 13 and cuDNN 9 were not found: leaving out the CUDA backend")
  return()
endif()

file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_version.h cudnn REGEX "define CUDNN_(MAJOR|MINOR|PATCHLEVEL) ")
list(TRANSFORM cudnn REPLACE ".* " "")
list(JOIN cudnn . cudnn)
if(cudnn VERSION_LESS 9.13.1)
  message(WARNING "cuDNN is ${cudnn}, and pirc needs 9.13.1: leaving out the CUDA backend")
  return()
endif()

# nvcc does not know this clang, so it takes the g++ beside it.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compilers)
find_program(CMAKE_CUDA_HOST_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-g++ g++
  HINTS ${compilers} NAMES_PER_DIR)
set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "")
enable_language(CUDA)

add_library(PircCub OBJECT Cub.cu)
target_include_directories(PircCub PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(PircCub PRIVATE --expt-relaxed-constexpr --compress-mode=size)
set_target_properties(PircCub PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)

add_library(PircNvrtc STATIC Compiler.cpp)
target_link_libraries(PircNvrtc PUBLIC PircSupport CUDA::nvrtc)
target_include_directories(PircNvrtc INTERFACE .)

add_library(PircCudnn STATIC Cudnn.cpp)
target_include_directories(PircCudnn SYSTEM PUBLIC ${CUDNN_INCLUDE_DIR})
target_link_libraries(PircCudnn PUBLIC PircNvrtc ${CUDNN_LIBRARY})

add_library(pirc_cuda MODULE Cublas.cpp Device.cpp Stream.cpp $<TARGET_OBJECTS:PircCub>)
target_link_libraries(pirc_cuda PRIVATE PircCudnn CUDA::cudart_static CUDA::cublasLt)
set_target_properties(pirc_cuda PROPERTIES LINKER_LANGUAGE CXX UNITY_BUILD OFF)

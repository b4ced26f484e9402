# The GPU's kernels are declared and launched without CUDA. Only Backend needs it.

set(include ${PROJECT_SOURCE_DIR}/include/pirc)
file(GLOB body_headers CONFIGURE_DEPENDS ../CPU/*.h)
file(GLOB body_sources CONFIGURE_DEPENDS ../CPU/*.cpp *.cpp)
set(shared Device/Prelude.cuh Device/Faults.cuh)
foreach(header Support/DType Support/Dims Support/Tensor Support/Memory Support/Random
               Support/Elements Meta/Rules Meta/Window Meta/Resize Meta/Norm Meta/Epilogue
               Meta/Attention Meta/Chain Kernels/Launch)
  list(APPEND shared ${include}/${header}.h)
endforeach()
list(APPEND shared ../../Support/Elements.cpp Device/Team.cuh ${include}/Kernels/Walk.h
  ${include}/Kernels/Portable.h ${body_headers} ${body_sources} Device/Launchers.cuh)

set(script ${PROJECT_SOURCE_DIR}/utils/cmake/SharedKernelSource.cmake)
set(text ${CMAKE_CURRENT_BINARY_DIR}/SharedKernelSource.inc)
add_custom_command(OUTPUT ${text}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${shared}" -DOUTPUT=${text} -P ${script}
  DEPENDS ${shared} ${script}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
pirc_library(PircCudaKernels . SOURCES ${text} LINK PircPortableKernels)
target_include_directories(PircCudaKernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(PIRC_BUILD_CUDA)
  add_subdirectory(Backend)
endif()

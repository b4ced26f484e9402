# The GPU's kernels are declared and launched without CUDA. Only Backend needs it.

# The headers that NVRTC compiles, as NAME=FILE. Two stand in for the host's.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(headers Prelude.cuh=${here}/Device/Prelude.cuh Launchers.cuh=${here}/Device/Launchers.cuh
  pirc/Support/Message.h=${here}/Device/Faults.cuh pirc/Kernels/Team.h=${here}/Device/Team.cuh)
set(include ${PROJECT_SOURCE_DIR}/include/pirc)
file(GLOB bodies CONFIGURE_DEPENDS RELATIVE ${include} ${include}/Kernels/Bodies/*.h)
foreach(name Support/Export.h Support/DType.h Support/Dims.h Support/Tensor.h Support/Memory.h
             Support/Random.h Support/Elements.h Meta/Geometry.h Meta/Step.h Kernels/Body.h ${bodies})
  list(APPEND headers pirc/${name}=${include}/${name})
endforeach()
list(TRANSFORM headers REPLACE "^[^=]+=(.*)" "\\1" OUTPUT_VARIABLE files)

set(script ${PROJECT_SOURCE_DIR}/utils/cmake/EmbedFiles.cmake)
set(text ${CMAKE_CURRENT_BINARY_DIR}/DeviceHeaders.inc)
add_custom_command(OUTPUT ${text}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${headers}" -DOUTPUT=${text} -P ${script}
  DEPENDS ${files} ${script}
  VERBATIM)
pirc_library(PircCudaKernels . SOURCES ${text} LINK PircPortableKernels)
target_include_directories(PircCudaKernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(PIRC_BUILD_CUDA)
  add_subdirectory(Backend)
endif()

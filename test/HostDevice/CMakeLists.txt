file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pirc_host_device SHARED ${sources})
target_link_libraries(pirc_host_device PRIVATE PircRuntime ${CMAKE_DL_LIBS})
target_compile_options(pirc_host_device PRIVATE -O2)

string(JOIN " " compiler "'${CMAKE_CXX_COMPILER}'"
  -std=c++20 -O1 -w -fwrapv -fno-strict-aliasing -nostdinc++ -nostdlib++ -shared -fPIC
  -fvisibility=hidden -fuse-ld=lld -fno-sanitize-link-runtime
  -fsanitize=alignment -fsanitize-trap=alignment -fsanitize-coverage=func,trace-loads,trace-stores
  "'$<TARGET_FILE:pirc_host_device>'" -include "'${CMAKE_CURRENT_SOURCE_DIR}/Builtins.cuh'" -x c++)
target_compile_definitions(pirc_host_device PRIVATE
  PIRC_KERNEL_COMPILER="${compiler}" PIRC_KERNEL_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/kernels")

if(TARGET PircNvrtc)
  target_link_libraries(pirc_host_device PRIVATE PircCudnn)
  target_compile_definitions(pirc_host_device PRIVATE PIRC_HAS_NVRTC)
endif()

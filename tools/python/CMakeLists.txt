if(NOT SKBUILD)
  set(Python_ROOT_DIR ${LLVM_PREFIX})
  set(Python_FIND_VIRTUALENV STANDARD)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
file(GLOB nanobind_folder ${LLVM_LIBRARY_DIR}/python3.12/site-packages/nanobind/cmake)
find_package(nanobind REQUIRED CONFIG HINTS ${nanobind_folder})

# Debian's Python.h needs a header that the toolchain's sysroot hides.
add_compile_options(-idirafter/usr/include)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN pirc Bindings.cpp)
target_link_libraries(_core PRIVATE pirc PircSupport)

if(SKBUILD)
  install(TARGETS _core COMPONENT Runtime DESTINATION .)
  return()
endif()
# Makes build/python a folder to put on PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/pirc)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pirc pirc/*.py)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/pirc/${module} ${package}/${module} SYMBOLIC)
endforeach()

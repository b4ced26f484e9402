set(generated ${CMAKE_CURRENT_BINARY_DIR}/ProgramDesc.pb-c)
add_custom_command(OUTPUT ${generated}.c ${generated}.h
  COMMAND ${PROTOC} --plugin=${PROTOC_GEN_C}
          --c_out=. -I${CMAKE_CURRENT_SOURCE_DIR} ProgramDesc.proto
  DEPENDS ProgramDesc.proto)
add_library(PircProgramDesc OBJECT ${generated}.c)
target_include_directories(PircProgramDesc SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(PircProgramDesc PUBLIC protobuf-c::protobuf-c)

pirc_library(PircPaddleLegacy . MLIR LINK PircPaddle)
target_link_libraries(PircPaddleLegacy PRIVATE PircProgramDesc)

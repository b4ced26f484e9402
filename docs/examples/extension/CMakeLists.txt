cmake_minimum_required(VERSION 3.24)
project(squared_relu CXX)
find_package(pirc REQUIRED)

add_library(SquaredRelu STATIC SquaredRelu.cpp)
pirc_add_op_family(SquaredRelu Squared.td)
target_link_libraries(SquaredRelu PUBLIC pirc::Compiler)

foreach(tool squared-opt squared-run)
  add_executable(${tool} ${tool}.cpp)
  target_link_libraries(${tool} PRIVATE SquaredRelu)
endforeach()

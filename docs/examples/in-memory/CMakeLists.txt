cmake_minimum_required(VERSION 3.24)
project(norm CXX)
find_package(pirc REQUIRED)

add_executable(norm norm.cpp)
target_link_libraries(norm PRIVATE pirc::Compiler)

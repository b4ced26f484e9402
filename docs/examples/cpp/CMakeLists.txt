cmake_minimum_required(VERSION 3.24)
project(classify CXX)
find_package(pirc REQUIRED)

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE pirc::Runtime)

cmake_minimum_required(VERSION 3.24)
project(classify C)
find_package(pirc REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE pirc::Runtime)

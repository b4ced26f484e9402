add_executable(pirc-tblgen pirc-tblgen.cpp)
target_link_libraries(pirc-tblgen PRIVATE PircOptions PircLLVM)

# Writes OUTPUT: for each NAME=FILE in FILES, a C++ initialiser {name, contents}.

foreach(entry ${FILES})
  string(REGEX MATCH "^([^=]+)=(.*)" _ "${entry}")
  file(READ ${CMAKE_MATCH_2} text)
  string(APPEND entries "{\"${CMAKE_MATCH_1}\", R\"pirc(${text})pirc\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")

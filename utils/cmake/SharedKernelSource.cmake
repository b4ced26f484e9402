# Writes OUTPUT, a string literal of what NVRTC compiles: each .cuh in FILES, and
# of the other files, the marked regions and the namespace of kernel bodies.

function(append_regions text opening closing)
  string(FIND "${text}" "${opening}" begin)
  while(begin GREATER_EQUAL 0)
    string(SUBSTRING "${text}" ${begin} -1 text)
    string(FIND "${text}" "${closing}" end)
    string(SUBSTRING "${text}" 0 ${end} region)
    string(APPEND source "${ARGV3}${region}}\n")
    string(SUBSTRING "${text}" ${end} -1 text)
    string(FIND "${text}" "${opening}" begin)
  endwhile()
  set(source "${source}" PARENT_SCOPE)
endfunction()

foreach(file ${FILES})
  file(READ ${file} text)
  if(file MATCHES "cuh$")
    string(APPEND source "${text}")
  else()
    append_regions("${text}" "// Shared with the GPU {" "// } Shared with the GPU" "namespace pirc {\n")
    append_regions("${text}" "namespace pirc::body {" "} // namespace pirc::body" "")
  endif()
endforeach()

string(REGEX REPLACE "\n *//[^\n]*" "" source "${source}")
file(WRITE ${OUTPUT}.new "R\"pirc(${source})pirc\"\n")
file(COPY_FILE ${OUTPUT}.new ${OUTPUT} ONLY_IF_DIFFERENT)

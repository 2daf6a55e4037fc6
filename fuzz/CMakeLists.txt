# libFuzzer targets for the loaders. Clang compiles the code that reads and plans a model, with coverage and sanitizers.
# The ops' kernels, which tests/test_any_arguments.py covers, come from the ordinary build.

# This target only puts the files in the compilation database, for clang-tidy.
file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cc)
add_library(fuzz_sources OBJECT ${fuzz_sources})
target_link_libraries(fuzz_sources PRIVATE evenflow)
target_include_directories(fuzz_sources SYSTEM PRIVATE ${CMAKE_BINARY_DIR}/proto)

find_program(EVENFLOW_CLANG NAMES clang++-19 clang++ DOC "Clang 16 or later, with its libFuzzer")
if(NOT EVENFLOW_CLANG)
  return()
endif()

set(watched "src/(model/|graph/|plan/|cli/model|io/(bytes|checkpoint\\.|protos|slice|table)|ops/(op|site)\\.)")
set(instrumented ${sources} ${command_sources})
list(FILTER instrumented INCLUDE REGEX ${watched})
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr,function,signed-integer-overflow
               -fno-sanitize-recover=all)

function(instrument source result)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
  string(MAKE_C_IDENTIFIER ${name} name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} evenflow DEPFILE ${object}.d
                     COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${EVENFLOW_CLANG} -std=c++20 -O1 -g1 -DNDEBUG -fwrapv -w
                             ${sanitizers} -I${PROJECT_SOURCE_DIR}/src -I${CMAKE_BINARY_DIR}/proto
                             -MD -MF ${object}.d -c ${source} -o ${object})
  set(${result} ${${result}} ${object} PARENT_SCOPE)
endfunction()

foreach(source ${instrumented} ${CMAKE_CURRENT_SOURCE_DIR}/harness.cc ${CMAKE_CURRENT_SOURCE_DIR}/mutator.cc)
  instrument(${source} shared_objects)
endforeach()

foreach(target graph_def saved_model checkpoint)
  set(objects ${shared_objects})
  instrument(${CMAKE_CURRENT_SOURCE_DIR}/${target}.cc objects)
  add_custom_command(OUTPUT ${target} DEPENDS ${objects} $<TARGET_OBJECTS:evenflow> COMMAND_EXPAND_LISTS VERBATIM
                     COMMAND ${EVENFLOW_CLANG} ${sanitizers} -o ${target} ${objects} -Wl,--wrap=crc32_iscsi
                             "$<FILTER:$<TARGET_OBJECTS:evenflow>,EXCLUDE,${watched}>" ${others_LINK_LIBRARIES}
                             ${hwy_LINK_LIBRARIES} ${farmhash} ${gif} $<TARGET_FILE:fmt::fmt>
                             $<TARGET_FILE:protobuf::libprotobuf>)
  list(APPEND fuzzers ${target})
endforeach()
add_custom_target(fuzzers DEPENDS ${fuzzers})

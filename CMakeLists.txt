cmake_minimum_required(VERSION 3.25)
project(evenflow LANGUAGES CXX)

option(EVENFLOW_PYTHON "Build the Python extension" ON)
set(EVENFLOW_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
set(EVENFLOW_PACKAGE ${PROJECT_SOURCE_DIR}/python/evenflow CACHE PATH "Where a development build puts the extension")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(others REQUIRED IMPORTED_TARGET eigen3 libisal libjpeg libpng libutf8proc re2 snappy zlib)
find_library(farmhash farmhash REQUIRED)
find_library(gif gif REQUIRED)

# Integers wrap, as TensorFlow's do. Loops move elements by width, whatever their type. Only mul_add fuses.
add_compile_options(-fwrapv -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-trapping-math)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
set(loop_optimization -O3)
if(EVENFLOW_SANITIZE)
  set(loop_optimization -O1)
  add_compile_options(-O1 -g1 -fsanitize=${EVENFLOW_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${EVENFLOW_SANITIZE})
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # The baseline is NumPy's. AVX2 and AVX-512 are chosen at run time.
  add_compile_options(-march=x86-64-v2)
  set(simd_targets "HWY_DISABLED_TARGETS=~(HWY_SSSE3|HWY_AVX2|HWY_AVX3|HWY_EMU128|HWY_SCALAR)")
else()
  set(simd_targets HWY_COMPILE_ONLY_STATIC)
endif()

file(GLOB protos CONFIGURE_DEPENDS proto/evenflow/*.proto)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
# The files whose loops must vectorise.
file(GLOB loop_sources CONFIGURE_DEPENDS src/loops/*.cc src/ops/defs/solve.cc)

foreach(proto ${protos})
  cmake_path(GET proto STEM name)
  set(generated ${CMAKE_BINARY_DIR}/proto/evenflow/${name}.pb)
  add_custom_command(OUTPUT ${generated}.cc ${generated}.h DEPENDS ${protos}
                     COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/proto --cpp_out=${CMAKE_BINARY_DIR}/proto ${proto})
  set_source_files_properties(${generated}.cc PROPERTIES COMPILE_OPTIONS -w)
  list(APPEND sources ${generated}.cc)
endforeach()
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/proto)

# An object library, since ops register themselves and a linker would drop them from an archive.
add_library(evenflow OBJECT ${sources})
target_include_directories(evenflow PUBLIC src)
target_include_directories(evenflow SYSTEM PRIVATE ${CMAKE_BINARY_DIR}/proto)
target_link_libraries(evenflow PUBLIC fmt::fmt Threads::Threads protobuf::libprotobuf PkgConfig::hwy)
target_link_libraries(evenflow PUBLIC PkgConfig::others ${farmhash} ${gif})
set_source_files_properties(${loop_sources} PROPERTIES COMPILE_OPTIONS ${loop_optimization}
                            COMPILE_DEFINITIONS "${simd_targets}")

# Eigen only ever sees finite numbers, and is much faster without the care that the other loops need.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_property(SOURCE src/loops/eigenvalues.cc src/loops/qr_iteration.cc src/loops/singular_values.cc APPEND
               PROPERTY COMPILE_OPTIONS -fcx-fortran-rules -fno-wrapv -fstrict-aliasing)
endif()

if(EVENFLOW_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(nanobind CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cc)
  nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${bindings})
  target_link_libraries(_core PRIVATE evenflow Python::NumPy)
  target_include_directories(_core SYSTEM PRIVATE ${CMAKE_BINARY_DIR}/proto)
  if(SKBUILD)
    install(TARGETS _core DESTINATION evenflow)
  else()
    set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${EVENFLOW_PACKAGE})
  endif()
endif()

cmake_minimum_required(VERSION 3.18)
project(saxpy C)

find_program(SPVFORGE spvforge REQUIRED)
find_package(Threads REQUIRED)

# The runtime's sources ship with the command, so an upgrade of it must list them again.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${SPVFORGE}")
execute_process(COMMAND "${SPVFORGE}" runtime OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
string(REPLACE "\n" ";" runtime "${runtime}")
add_library(spvforge_runtime STATIC ${runtime})
target_link_libraries(spvforge_runtime PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})

# The header has the SPIR-V, the table and the typed launch; the object has the CPU code.
add_custom_command(
  OUTPUT saxpy.h saxpy.o
  COMMAND "${SPVFORGE}" compile "${CMAKE_CURRENT_SOURCE_DIR}/saxpy.mlir" --emit h,o --target vulkan1.1
  DEPENDS saxpy.mlir
  VERBATIM)

add_executable(app main.c saxpy.h saxpy.o)
target_compile_definitions(app PRIVATE SPVFORGE_WITH_CPU)
target_include_directories(app PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(app PRIVATE spvforge_runtime)

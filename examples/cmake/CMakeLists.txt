cmake_minimum_required(VERSION 3.25)
project(saxpy C)

execute_process(COMMAND spvforge cmake OUTPUT_VARIABLE spvforge_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(spvforge REQUIRED)

# It has the SPIR-V, the CPU code and the runtime. Whatever links it can include kernels.h.
spvforge_add_library(kernels SOURCES saxpy.mlir TARGETS vulkan1.1)

add_executable(app main.c)
target_link_libraries(app PRIVATE kernels)

cmake_minimum_required(VERSION 3.25)
project(cross C)

find_package(spvforge REQUIRED)
file(GLOB sources *.mlir)
spvforge_add_library(cases SHARED SOURCES ${sources} TARGETS vulkan1.2+Int64+Float64 opencl2.0+Float64)
add_executable(driver driver.c)
target_link_libraries(driver PRIVATE cases)

# A script that runs `command` unless `stamp` is as new as each file that it lists.
#
# It stands for DEPFILE outside Ninja. With that, CMake writes a broken Makefile for a subdirectory with a space.

cmake_policy(VERSION 3.25)

if(EXISTS "${stamp}")
  file(READ "${stamp}" text)
  string(REPLACE "\n" ";" inputs "${text}")
  set(is_stale FALSE)
  foreach(input IN LISTS inputs)
    if(NOT EXISTS "${input}" OR NOT "${stamp}" IS_NEWER_THAN "${input}") # It holds for equal times too.
      set(is_stale TRUE)
      break()
    endif()
  endforeach()
  if(NOT is_stale)
    return()
  endif()
endif()

message(STATUS "${comment}")
execute_process(COMMAND ${command} RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "spvforge failed (${status})")
endif()

# The CMake package: spvforge_add_library. It only passes words on; cli/cmake_library.py decides what is built.

if(CMAKE_VERSION VERSION_LESS 3.25)
  set(spvforge_FOUND FALSE)
  set(spvforge_NOT_FOUND_MESSAGE "spvforge needs CMake 3.25 or later")
  return()
endif()
cmake_policy(VERSION 3.25)

if(NOT CMAKE_C_COMPILER_LOADED)
  enable_language(C)
endif()

# The hints are the scripts of the Python environment that holds this file.
find_program(
  SPVFORGE_EXECUTABLE spvforge
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../Scripts"
  NO_CMAKE_FIND_ROOT_PATH)
if(NOT SPVFORGE_EXECUTABLE)
  set(spvforge_FOUND FALSE)
  set(spvforge_NOT_FOUND_MESSAGE "the command spvforge is not on PATH; set SPVFORGE_EXECUTABLE")
  return()
endif()

function(spvforge_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED;NO_CPU;NO_VULKAN;NO_EMBED_WEIGHTS" ""
                        "SOURCES;TARGETS;VARIANTS;DEFINES;INCLUDE_DIRECTORIES;DEPENDS;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "spvforge_add_library: unknown argument '${arg_UNPARSED_ARGUMENTS}'; sources follow SOURCES")
  elseif(NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "spvforge_add_library: ${name} has no SOURCES")
  elseif(arg_STATIC AND arg_SHARED)
    message(FATAL_ERROR "spvforge_add_library: ${name} is either STATIC or SHARED")
  elseif(ARGN MATCHES "[$]<|\n")
    message(FATAL_ERROR "spvforge_add_library takes no generator expressions or line breaks")
  endif()

  set(request "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.spvforge.txt")
  _spvforge_find_sources(sources "${arg_SOURCES}")
  _spvforge_write_request("${request}" ${name} "${sources}")
  _spvforge_plan("${request}" plan)

  set(command "${SPVFORGE_EXECUTABLE}" cmake --build "${request}")
  set(depends ${sources} ${arg_DEPENDS} "${request}" "${SPVFORGE_EXECUTABLE}")
  if(plan_blank)
    add_library(${name}_spvforge_blank OBJECT "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/blank.c")
    list(APPEND command --blank "$<TARGET_OBJECTS:${name}_spvforge_blank>")
    list(APPEND depends ${name}_spvforge_blank "$<TARGET_OBJECTS:${name}_spvforge_blank>")
  endif()
  # The files are byproducts, so that one which keeps its bytes rebuilds nothing.
  set(generated ${plan_header} ${plan_c} ${plan_assembly} ${plan_object})
  set(comment "Compiling the kernels of ${name}")
  if(CMAKE_GENERATOR MATCHES Ninja)
    add_custom_command(
      OUTPUT "${plan_stamp}"
      BYPRODUCTS ${generated}
      COMMAND ${command}
      DEPENDS ${depends}
      DEPFILE "${plan_stamp}.d"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "${comment}"
      VERBATIM)
    add_custom_target(${name}_spvforge DEPENDS "${plan_stamp}")
  else()
    add_custom_target(
      ${name}_spvforge
      COMMAND "${CMAKE_COMMAND}" "-Dcommand=${command}" "-Dstamp=${plan_stamp}" "-Dcomment=${comment}"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/build_if_stale.cmake"
      BYPRODUCTS "${plan_stamp}" ${generated}
      DEPENDS ${depends}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      VERBATIM)
  endif()

  set(type "")
  if(arg_STATIC)
    set(type STATIC)
  elseif(arg_SHARED)
    set(type SHARED)
  endif()
  add_library(${name} ${type} ${generated} ${plan_runtime})
  add_dependencies(${name} ${name}_spvforge)
  set_source_files_properties(${plan_object} PROPERTIES EXTERNAL_OBJECT TRUE)
  # The C compiler assembles the weights, since only its flags say what platform the library is for.
  set_source_files_properties(${plan_assembly} PROPERTIES LANGUAGE C COMPILE_OPTIONS "-x;assembler-with-cpp")
  set_target_properties(
    ${name}
    PROPERTIES POSITION_INDEPENDENT_CODE ON
               C_VISIBILITY_PRESET default
               WINDOWS_EXPORT_ALL_SYMBOLS ON
               UNITY_BUILD OFF
               PUBLIC_HEADER "${plan_header}"
               ADDITIONAL_CLEAN_FILES "${plan_weights}")
  target_compile_features(${name} PRIVATE c_std_99)
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
  if(NOT WIN32)
    target_link_libraries(${name} PRIVATE m -pthread ${CMAKE_DL_LIBS})
  endif()
endfunction()

# A relative path is in the source folder, unless a custom command makes it in the binary one.
function(_spvforge_find_sources result names)
  set(paths "")
  foreach(name IN LISTS names)
    cmake_path(ABSOLUTE_PATH name NORMALIZE OUTPUT_VARIABLE path)
    if(NOT EXISTS "${path}")
      cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE OUTPUT_VARIABLE built)
      get_source_file_property(is_generated "${built}" GENERATED)
      if(is_generated)
        set(path "${built}")
      endif()
    endif()
    list(APPEND paths "${path}")
  endforeach()
  set(${result} "${paths}" PARENT_SCOPE)
endfunction()

# A file of arguments, one a line, from the caller's arg_* variables. No command line would hold a large library's.
function(_spvforge_write_request path name sources)
  separate_arguments(compiler NATIVE_COMMAND "${CMAKE_C_COMPILER_ARG1}")
  list(PREPEND compiler "${CMAKE_C_COMPILER}")
  separate_arguments(c_flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
  get_directory_property(directory_flags COMPILE_OPTIONS)
  list(APPEND c_flags ${directory_flags})
  if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILE_OPTIONS_TARGET)
    list(PREPEND c_flags "--target=${CMAKE_C_COMPILER_TARGET}")
  endif()
  if(APPLE AND CMAKE_OSX_ARCHITECTURES)
    list(APPEND c_flags -arch ${CMAKE_OSX_ARCHITECTURES})
  endif()

  set(text "--name=${name}\n--folder=${CMAKE_CURRENT_BINARY_DIR}\n--generator=${CMAKE_GENERATOR}\n")
  string(APPEND text "--package=${CMAKE_CURRENT_FUNCTION_LIST_DIR}\n")
  string(APPEND text "--input=${path}\n--input=${SPVFORGE_EXECUTABLE}\n")
  set(starts --source= --cc= --c-flag= --targets= --variants= -D -I)
  set(lists sources compiler c_flags arg_TARGETS arg_VARIANTS arg_DEFINES arg_INCLUDE_DIRECTORIES)
  foreach(start words IN ZIP_LISTS starts lists)
    foreach(word IN LISTS ${words})
      string(APPEND text "${start}${word}\n")
    endforeach()
  endforeach()
  foreach(switch NO_CPU NO_VULKAN NO_EMBED_WEIGHTS)
    if(arg_${switch})
      string(APPEND text "--${switch}\n")
    endif()
  endforeach()
  foreach(word IN LISTS arg_OPTIONS)
    string(APPEND text "${word}\n")
  endforeach()
  file(WRITE "${path}.new" "${text}")
  file(COPY_FILE "${path}.new" "${path}" ONLY_IF_DIFFERENT)
endfunction()

# Sets <prefix>_<role> to the files that the command lists with that role.
function(_spvforge_plan request prefix)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${SPVFORGE_EXECUTABLE}") # An upgrade rewrites it.
  execute_process(
    COMMAND "${SPVFORGE_EXECUTABLE}" cmake --plan "${request}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    RESULT_VARIABLE status
    OUTPUT_VARIABLE listing
    ERROR_VARIABLE errors
    ENCODING UTF-8)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${SPVFORGE_EXECUTABLE} refused this library (${status}):\n ${errors}")
  endif()
  string(REPLACE "\n" ";" lines "${listing}")
  foreach(role stamp header c assembly object blank weights runtime)
    set(paths ${lines})
    list(FILTER paths INCLUDE REGEX "^${role} ")
    list(TRANSFORM paths REPLACE "^${role} (.*)" "\\1")
    set(${prefix}_${role} "${paths}" PARENT_SCOPE)
  endforeach()
endfunction()

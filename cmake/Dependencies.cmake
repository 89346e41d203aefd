# Everything is header-only or linked statically where the system has a static build, so that the
# command starts in a millisecond and can be released as one file. docs/architecture.md says why
# each was chosen.
find_package(Threads REQUIRED)

if(CURIG_UP_TO STREQUAL "curig")
  set(unneeded cli11 crypto libarchive isal lzma zstd bz2 toml yaml curl)
elseif(CURIG_UP_TO STREQUAL "curig_fetch")
  set(unneeded cli11 yaml)
endif()

# curig_dependency(NAME HEADER [LIBRARY]) defines dep::NAME.
function(curig_dependency name header)
  if(ARGC GREATER 2 AND NOT name IN_LIST unneeded)
    # As a library of its own, it stands before those that it needs on the linker's line.
    find_library(CURIG_${name}_LIBRARY NAMES lib${ARGV2}.a ${ARGV2} REQUIRED)
    add_library(dep::${name} UNKNOWN IMPORTED)
    set_target_properties(dep::${name} PROPERTIES IMPORTED_LOCATION ${CURIG_${name}_LIBRARY})
  else()
    add_library(dep::${name} INTERFACE IMPORTED)
  endif()
  if(name IN_LIST unneeded)
    return()
  endif()
  find_path(CURIG_${name}_INCLUDE ${header} REQUIRED)
  target_include_directories(dep::${name} SYSTEM INTERFACE ${CURIG_${name}_INCLUDE})
endfunction()

curig_dependency(fmt fmt/core.h)
curig_dependency(json nlohmann/json.hpp)
curig_dependency(cli11 CLI/CLI.hpp)
curig_dependency(xxhash xxhash.h)
curig_dependency(crypto openssl/sha.h crypto)
curig_dependency(libarchive archive.h archive)
curig_dependency(isal isa-l/igzip_lib.h isal)
curig_dependency(lzma lzma.h lzma)
curig_dependency(zstd zstd.h zstd)
curig_dependency(bz2 bzlib.h bz2)
curig_dependency(yaml yaml.h yaml)

# One release of toml++, so that a file means the same, and fails the same, in every build. It is
# Debian 12's; a system that has another gets this one from its makers.
set(toml_release 3.3.0)
find_path(CURIG_toml_INCLUDE toml++/toml.h)
file(GLOB toml_version_header ${CURIG_toml_INCLUDE}/toml++/impl/version.h)
if(toml_version_header)
  file(STRINGS ${toml_version_header} toml_found REGEX "define TOML_LIB_")
  string(REGEX MATCHALL "[0-9]+" toml_found "${toml_found}")
  string(REPLACE ";" "." toml_found "${toml_found}")
endif()
if(toml IN_LIST unneeded)
  set(CURIG_toml_INCLUDE "")
elseif(NOT "${toml_found}" STREQUAL toml_release)
  include(FetchContent)
  FetchContent_Declare(toml GIT_REPOSITORY https://github.com/marzer/tomlplusplus.git
    GIT_TAG c635f218c0aefc801d9748841930365e54fe3089 GIT_SUBMODULES "" SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(toml)
  set(CURIG_toml_INCLUDE ${toml_SOURCE_DIR}/include)
endif()
add_library(dep::toml INTERFACE IMPORTED)
target_include_directories(dep::toml SYSTEM INTERFACE ${CURIG_toml_INCLUDE})

option(CURIG_STATIC_CURL "Link a static libcurl, and do not open the system's on first use" OFF)
if(CURIG_STATIC_CURL)
  curig_dependency(ssl openssl/ssl.h ssl)
  curig_dependency(z zlib.h z)
  curig_dependency(curl curl/curl.h curl)
  target_link_libraries(dep::ssl INTERFACE dep::crypto)
  target_link_libraries(dep::crypto INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_libraries(dep::curl INTERFACE dep::ssl dep::z)
  target_compile_definitions(dep::curl INTERFACE CURIG_STATIC_CURL)
else()
  curig_dependency(curl curl/curl.h) # see src/packages/net/curl_api.h
endif()

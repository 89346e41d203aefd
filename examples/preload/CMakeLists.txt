cmake_minimum_required(VERSION 3.22)
project(preload C)

find_package(libcurig CONFIG REQUIRED)

add_executable(preload preload.c)
target_link_libraries(preload PRIVATE curig::libcurig ${CMAKE_DL_LIBS})

add_executable(preload_static preload.c)
target_link_libraries(preload_static PRIVATE curig::libcurig_static)

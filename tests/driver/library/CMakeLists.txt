cmake_minimum_required(VERSION 3.16)
project(series C)

add_library(series SHARED series.c)
add_executable(program main.c)
target_link_libraries(program series)

# The library's CPU backend alone, without R, for native tests and profiling. R builds it through configure instead.
cmake_minimum_required(VERSION 3.16)
project(zforest_core CXX)

find_package(Threads REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

add_library(zforest_core STATIC ${sources})
target_include_directories(zforest_core PUBLIC .)
target_compile_features(zforest_core PUBLIC cxx_std_17)
# A fused multiply-add would round differently from the GPU.
target_compile_options(zforest_core PUBLIC -ffp-contract=off)
target_link_libraries(zforest_core PUBLIC Threads::Threads)

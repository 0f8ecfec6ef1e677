# Tests of the CPU core without R, which is what lets sanitizers watch it. tools/test-native builds and runs them.
cmake_minimum_required(VERSION 3.20)
project(zforest_native_tests CXX)

if(GTEST_SOURCE)
  add_subdirectory(${GTEST_SOURCE} gtest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()
add_subdirectory(../../src/core core)

add_executable(native_tests
  base_test.cpp cell_test.cpp cgroup_test.cpp field_test.cpp forest_damage_test.cpp forest_test.cpp grid_test.cpp
  hierarchy_test.cpp spatial_test.cpp walk_test.cpp)
target_link_libraries(native_tests zforest_core GTest::gtest_main)

enable_testing()
add_test(NAME native_tests COMMAND native_tests)

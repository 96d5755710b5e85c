find_package(pybind11 REQUIRED CONFIG)

# The package as it is imported with PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/tenon)

pybind11_add_module(tenon_python NO_EXTRAS core.cc bridge.cc callback.cc)
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(tenon_python PRIVATE tenon_report)
target_compile_definitions(tenon_python PRIVATE TENON_VERSION="${PROJECT_VERSION}")
# Other extensions in the process have their own copies of protobuf and fmt.
target_link_options(tenon_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS tenon_python DESTINATION tenon COMPONENT wheel)
  install(TARGETS tenon DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
else()
  file(MAKE_DIRECTORY ${package})
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tenon tenon/*.*)
  foreach(name IN LISTS files)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tenon/${name} ${package}/${name} SYMBOLIC)
  endforeach()
endif()

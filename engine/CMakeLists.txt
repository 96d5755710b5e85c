find_package(PkgConfig REQUIRED)
find_package(Boost REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_library(ONNX_PROTO onnx_proto REQUIRED)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET GLOBAL z3)

add_library(tenon_onnx_proto INTERFACE)
target_compile_definitions(tenon_onnx_proto INTERFACE ONNX_NAMESPACE=onnx ONNX_ML=1)
target_link_libraries(tenon_onnx_proto INTERFACE ${ONNX_PROTO} protobuf::libprotobuf)

tenon_library(tenon_engine)
target_link_libraries(tenon_engine
  PUBLIC tenon_kernels fmt::fmt
  PRIVATE Boost::headers nlohmann_json::nlohmann_json PkgConfig::ZIP PkgConfig::Z3 tenon_onnx_proto)
tenon_embed(tenon_engine embedded_schemas ${CMAKE_CURRENT_SOURCE_DIR}/ops/schemas.jsonl)
tenon_embed(tenon_engine embedded_kernels ${CMAKE_CURRENT_SOURCE_DIR}/ops/onnxruntime_kernels.txt)

# A static library drops files that only register themselves, so the op families are called by name.
file(GLOB families CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ops/defs ops/defs/*.cc
     ops/defs/vendor/*.cc)
list(TRANSFORM families REPLACE "^vendor/" "")
list(TRANSFORM families REPLACE "(.*)\\.cc" "  FAMILY(\\1)\n")
string(JOIN "" families ${families})
configure_file(${PROJECT_SOURCE_DIR}/cmake/families.cc.in families.cc @ONLY)
target_sources(tenon_engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/families.cc)

find_package(Boost REQUIRED CONFIG)
find_package(PkgConfig REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-cpp)

tenon_library(tenon_patterns)
target_link_libraries(tenon_patterns
  PUBLIC tenon_engine
  PRIVATE Boost::headers PkgConfig::YAML)

file(GLOB packs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/*.yaml)
tenon_embed(tenon_patterns embedded_packs ${packs})
file(GLOB targets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/targets/*.yaml)
tenon_embed(tenon_patterns embedded_targets ${targets})
tenon_embed(tenon_patterns embedded_proofs ${PROJECT_SOURCE_DIR}/rules/proofs.tsv)

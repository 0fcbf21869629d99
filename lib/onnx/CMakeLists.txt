graphc_library(GraphcOnnx MLIR LINKS GraphcGraphDialect GraphcReference)
find_path(GRAPHC_PROTOZERO protozero/pbf_reader.hpp REQUIRED)
target_include_directories(GraphcOnnx SYSTEM PRIVATE ${GRAPHC_PROTOZERO})

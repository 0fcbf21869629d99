add_executable(graphc-opt Main.cpp)
graphc_use_mlir(graphc-opt)
target_link_libraries(graphc-opt PUBLIC GraphcPipeline MLIROptLib LLVMRemarks)

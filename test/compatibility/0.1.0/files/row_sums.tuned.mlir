// graphc IR version 1
#loc = loc(unknown)
module attributes {graph.target = {compute_units = 0 : i64, float16 = false, float64 = false, float_atomic_add = false, int64 = false, matrix_k = 0 : i64, matrix_layout = 0 : i64, matrix_m = 0 : i64, matrix_n = 0 : i64, max_grid_width = 65535 : i64, max_workgroup_size = 128 : i64, name = "portable", scalar_layout = false, shared_memory_bytes = 16384 : i64, storage16 = false, storage8 = false, subgroup_collectives = false, subgroup_size = 0 : i64}} {
  func.func @main(%arg0: tensor<3x9xf32> {graph.name = "x"} loc(unknown)) -> (tensor<3x1xf32> {graph.name = "y"}) {
    %0 = graph.fusion "row"(%arg0) attributes {config = {row_threads = 4 : i64, threads = 128 : i64, vector = 1 : i64}, cut = "it is an output"} : (tensor<3x9xf32>) -> tensor<3x1xf32> {
    ^bb0(%arg1: tensor<3x9xf32> loc(unknown)):
      %1 = graph.unary abs %arg1 : tensor<3x9xf32> loc(#loc2)
      %2 = graph.reduce sum %1 [1] : tensor<3x9xf32> loc(#loc2)
      graph.yield %2 : tensor<3x1xf32> loc(#loc2)
    } loc(#loc2)
    return %0 : tensor<3x1xf32> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc1 = loc("ReduceL1")
#loc2 = loc("y"(#loc1))

// graphc IR version 1
#loc2 = loc("model.mlir":2:21)
#loc3 = loc("model.mlir":2:48)
module {
  func.func @main(%arg0: tensor<?xf32, #graph.dims<"n[1..99]">> {graph.name = "x"} loc("model.mlir":2:21), %arg1: tensor<2xf32> {graph.name = "c"} loc("model.mlir":2:48)) -> (tensor<?xf32, #graph.dims<"n[1..99]">> {graph.name = "output0"}) {
    %0 = graph.shader "scale"(%arg0) constants(%arg1) grid ["n[1..99]", 1, 1] zeroed [0] offsets [1] {code = "layout(local_size_x = 16) in; layout(binding = 0) readonly buffer X { float x[]; }; layout(binding = 1) buffer Y { float y[]; }; layout(push_constant) uniform C { float factor; }; void main() { uint i = gl_GlobalInvocationID.x; if (i < x.length()) y[i] += x[i] * factor; }"} : (tensor<?xf32, #graph.dims<"n[1..99]">>, tensor<2xf32>) -> tensor<?xf32, #graph.dims<"n[1..99]">> loc(#loc4)
    return %0 : tensor<?xf32, #graph.dims<"n[1..99]">> loc(#loc5)
  } loc(#loc1)
} loc(#loc)
#loc = loc("model.mlir":0:0)
#loc1 = loc("model.mlir":2:5)
#loc4 = loc("model.mlir":3:12)
#loc5 = loc("model.mlir":5:7)

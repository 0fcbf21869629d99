!t = tensor<f32>
func.func @main(%x: !t {graph.name = "x"}) -> !t {
  %v = graph.variable %x : !t
  %c = graph.stop_gradient %v : !t
  %f = graph.unary exp %c : !t
  %y = graph.hole : !t
  %dy = graph.hole : !t
  %dx = graph.binary div %dy, %y : !t
  %l = graph.custom_gradient (%f) holes (%y, %dy) inputs (%v) gradients (%dx)
      : (!t, !t, !t, !t, !t) -> !t
  %d = graph.gradient %l, %v : !t, !t
  return %d : !t
}

// RUN: graphc-opt %s --split-input-file --verify-diagnostics

func.func @unbounded(%n: tensor<1xi64>) {
  // expected-error @below {{"n" is not a new symbol with an upper bound}}
  graph.bind ["n"] to %n : tensor<1xi64>
  return
}

// -----

func.func @branches_differ(%x: tensor<3xf32>, %y: tensor<5xf32>) {
  %r = graph.if [1] symbols [] -> tensor<3xf32> {
    graph.end [] %x : tensor<3xf32>
  } else {
    // expected-error @below {{it gives f32[5] where f32[3] is needed}}
    graph.end [] %y : tensor<5xf32>
  }
  return
}

// -----

func.func @skips_steps() {
  // expected-error @below {{the first symbol must count the steps from 0}}
  graph.loop() symbols ["i[0..9]"] from [0] while [1] : () -> () {
    graph.end ["i[0..9] + 2"]
  }
  return
}

// -----

!row = tensor<?xi32, #graph.dims<"i[0..9]">>
func.func @ragged_rows() {
  // expected-error @below {{the extent i has no value after this op}}
  %r = graph.loop() symbols ["i[0..9]"] from [0] while [1]
      : () -> tensor<?x?xi32, #graph.dims<"i[0..9]", "i[0..9]">> {
    %row = graph.iota ["i[0..9]"]
    graph.end ["i[0..9] + 1"] %row : !row
  }
  return
}

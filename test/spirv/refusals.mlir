// RUN: graphc-opt %s --split-input-file --lower-to-spirv --verify-diagnostics

// expected-error @below {{kernel "doubles" uses f64, which the target lacks}}
kernel.func @doubles inputs 0 workgroup 1 grid [1, 1, 1] {
  %one = arith.constant 1.0 : f64
}

// -----

// expected-error @below {{kernel "tiles" uses cooperative matrices, which the target lacks}}
kernel.func @tiles inputs 0 workgroup 1 grid [1, 1, 1] {
  %none = kernel.tile_zero : !kernel.tile<8, 8, 2>
}

// -----

// Vulkan leaves OpSRem undefined for negative operands.
// expected-error @below {{kernel "remainder" uses arith.remsi in a way that has no lowering to SPIR-V}}
kernel.func @remainder inputs 0 workgroup 1 grid [1, 1, 1] {
^bb0(%out: !kernel.buffer):
  %id = kernel.local_id
  %last = scf.for %i = %id to %id step %id iter_args(%a = %id) -> i32 : i32 {
    %rest = arith.remsi %a, %i : i32
    scf.yield %rest : i32
  }
  kernel.store %last, %out[%id] : i32
}

// RUN: graphc-opt %s --split-input-file --emulate-int64 | FileCheck %s --implicit-check-not=i64
// RUN: graphc-opt %s --split-input-file --emulate-int64 --prune-kernel --lower-to-spirv | %validate

// CHECK-LABEL: kernel.func @sum_carries
// CHECK:         %[[TOTAL:.+]]:2 = scf.for {{.*}} iter_args(%[[LOW:[^ ]+]] = %{{[^ ]+}}, %[[HIGH:[^ ]+]] = %{{[^ ]+}}) -> (i32, i32)
// CHECK:           %[[SUM:.+]] = arith.addi %[[LOW]],
// CHECK-DAG:       arith.addi %[[HIGH]],
// CHECK-DAG:       arith.cmpi ult, %[[SUM]], %[[LOW]]
// CHECK:           scf.yield %[[SUM]], %{{.+}} : i32, i32
// CHECK:         vector.from_elements %[[TOTAL]]#0, %[[TOTAL]]#1
kernel.func @sum_carries inputs 1 workgroup 1 grid [1, 1, 1] {
^bb0(%in: !kernel.buffer, %out: !kernel.buffer):
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %count = kernel.extent ["n[1..9]"]
  %start = arith.constant -1 : i64
  %total = scf.for %i = %zero to %count step %one iter_args(%sum = %start) -> i64 : i32 {
    %word = kernel.load %in[%i] : i32
    %term = kernel.join_words %word, %i : i64
    %next = arith.addi %sum, %term : i64
    scf.yield %next : i64
  }
  %low, %high = kernel.split_words %total : i64
  %chunk = vector.from_elements %low, %high : vector<2xi32>
  kernel.store %chunk, %out[%zero] : vector<2xi32>
}

// -----

// CHECK-LABEL: kernel.func @branches_and_doubles
// CHECK:         %[[R:.+]]:3 = scf.if {{.*}} -> (i32, i32, i32)
// CHECK:         kernel.join_words %[[R]]#1, %[[R]]#2 : f64
module attributes {graph.target = {float64 = true}} {
  kernel.func @branches_and_doubles inputs 0 workgroup 1 grid [1, 1, 1] {
  ^bb0(%out: !kernel.buffer):
    %id = kernel.local_id
    %x = arith.extsi %id : i32 to i64
    %limit = arith.constant 5000000000 : i64
    %fits = arith.cmpi sle, %x, %limit : i64
    %r:2 = scf.if %fits -> (i32, i64) {
      %quotient = arith.divsi %limit, %x : i64
      scf.yield %id, %quotient : i32, i64
    } else {
      %shifted = arith.shrui %limit, %x : i64
      scf.yield %id, %shifted : i32, i64
    }
    %double = arith.bitcast %r#1 : i64 to f64
    %whole = arith.fptoui %double : f64 to i64
    %word = arith.trunci %whole : i64 to i32
    kernel.store %word, %out[%r#0] : i32
  }
}

// -----

// CHECK-LABEL: kernel.func @native_stays
// CHECK:         arith.extui {{.*}} to i64
// CHECK-NEXT:    arith.muli {{.*}} : i64
// CHECK-NEXT:    kernel.split_words {{.*}} : i64
module attributes {graph.target = {int64 = true}} {
  kernel.func @native_stays inputs 0 workgroup 1 grid [1, 1, 1] {
  ^bb0(%out: !kernel.buffer):
    %id = kernel.local_id
    %x = arith.extui %id : i32 to i64
    %square = arith.muli %x, %x : i64
    %low, %high = kernel.split_words %square : i64
    kernel.store %high, %out[%id] : i32
  }
}

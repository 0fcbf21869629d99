// The graph ops that set symbols and decide what runs. A region sees the values
// and symbols around it, and the symbols that are set inside it end with it.
include "dialects/graph/GraphBase.td"

def Graph_BindOp : Op<Graph_Dialect, "bind"> {
  let summary = "Sets new symbols to integers that the program computed";
  let description = [{
    `values` is an i64 vector with an element for each of `symbols`. A run in
    which one lies outside its symbol's range is refused. The host must wait
    for the device here.
  }];
  let arguments = (ins Graph_Tensor:$values, Graph_DimsAttr:$symbols);
  let assemblyFormat = "$symbols `to` $values attr-dict `:` type($values)";
  let hasVerifier = 1;
}

def Graph_IfOp : Op<Graph_Dialect, "if"> {
  let summary = "Runs one of two regions";
  let description = [{
    It runs the first if `condition`, one expression, is positive. That region's
    `end` gives the results, and the values of the new `symbols`, which stand
    for the extents in which the two regions' results differ.
  }];
  let arguments = (ins Graph_DimsAttr:$condition, Graph_DimsAttr:$symbols);
  let results = (outs Variadic<Graph_Tensor>:$results);
  let regions = (region SizedRegion<1>:$yes, SizedRegion<1>:$no);
  let assemblyFormat = [{
    $condition `symbols` $symbols (`->` type($results)^)?
    attr-dict-with-keyword $yes `else` $no
  }];
  let hasRegionVerifier = 1;
}

def Graph_LoopOp : Op<Graph_Dialect, "loop"> {
  let summary = "Runs a region for as long as a condition holds";
  let description = [{
    The new `symbols` start as `initial`, and the body's arguments as `inputs`.
    While `condition`, one expression, is positive, the body runs, and its `end`
    gives the next values of both. The first symbol counts the steps from 0.

    The results are the arguments' last values. Each further value of `end` has
    one shape in all steps, and gives a result with the steps as its first axis.
    The symbols keep their last values. A run in which one leaves its range is
    refused; a guard must keep the body from running beyond the first one's.
  }];
  let arguments = (ins Variadic<Graph_Tensor>:$inputs, Graph_DimsAttr:$symbols,
                       Graph_DimsAttr:$initial, Graph_DimsAttr:$condition);
  let results = (outs Variadic<Graph_Tensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    `(` $inputs `)` `symbols` $symbols `from` $initial `while` $condition
    attr-dict-with-keyword `:` functional-type($inputs, $results) $body
  }];
  let hasRegionVerifier = 1;
}

def Graph_EndOp
    : Op<Graph_Dialect, "end", [Terminator, ParentOneOf<["IfOp", "LoopOp"]>]> {
  let summary = "Ends a branch or a step with tensors and values of symbols";
  let arguments = (ins Variadic<Graph_Tensor>:$values, Graph_DimsAttr:$extents);
  let assemblyFormat = "$extents attr-dict ($values^ `:` type($values))?";
}

def Graph_StageOp : Op<Graph_Dialect, "stage"> {
  let summary = "Stands for ops that `outline-stages` moved into a function";
  let arguments = (ins StrAttr:$function, Variadic<Graph_Tensor>:$inputs);
  let results = (outs Variadic<Graph_Tensor>:$results);
  let assemblyFormat = [{
    $function `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)
  }];
}

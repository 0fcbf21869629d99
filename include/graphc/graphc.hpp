// graphc's tensor API. It needs C++17; link with -lgraphc.
//
//   namespace gc = graphc;
//   gc::Tensor x = gc::tensor({1.0f, 2.0f, 3.0f});
//   gc::Tensor y = gc::exp(x) * 2;               // traced; nothing has run
//   auto [all, sum] = gc::read(y, gc::sum(y));   // one submit and one wait
#pragma once

#include "graphc/array.hpp"
#include "graphc/attention.hpp"
#include "graphc/compiling.hpp"
#include "graphc/device.hpp"
#include "graphc/einsum.hpp"
#include "graphc/function.hpp"
#include "graphc/grad.hpp"
#include "graphc/indexing.hpp"
#include "graphc/inspect.hpp"
#include "graphc/kernel.hpp"
#include "graphc/model.hpp"
#include "graphc/nn.hpp"
#include "graphc/ops.hpp"
#include "graphc/quantize.hpp"
#include "graphc/random.hpp"
#include "graphc/read.hpp"
#include "graphc/tensor.hpp"
#include "graphc/trainer.hpp"

#include "lib/emit/TiledKernel.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

class TiledEmitter final : public Emitter {
public:
  StringLiteral name() const override { return "tiled"; }

  bool supports(Operation *anchor) const override {
    if (!anchor || !Contraction::match(anchor))
      return false;
    DType dtype = dtypeOf(anchor->getResult(0));
    return isFloat(dtype) ? dtype != DType::F64 : dtype == DType::I32;
  }

  std::vector<Config> candidates(FusionOp fusion,
                                 const Target &target) const override {
    constexpr size_t kMostCandidates = 40;
    std::vector<Config> configs;
    for (const Tiling &tiling :
         rankTilings(Contraction::match(anchorOf(fusion)).value(), target,
                     kMostCandidates))
      configs.push_back(tiling.toConfig());
    return configs;
  }

  LogicalResult emit(Evaluator &evaluator,
                     const Config &config) const override {
    Contraction c = Contraction::match(anchorOf(evaluator.fusion)).value();
    Tiling tiling(c, evaluator.k.target);
    tiling.apply(config);
    if (!tiling.fits(evaluator.k.target))
      return emitError(evaluator.fusion.getLoc())
             << "the tiled config does not divide evenly, or exceeds this "
                "target";
    TiledKernel(evaluator, c, tiling).emit();
    return success();
  }
};

} // namespace

const Emitter &tiledEmitter() {
  static const TiledEmitter emitter;
  return emitter;
}

} // namespace graphc::emit

// A tensor's grade is the worst kind of value in it. A node is at fault when
// its result has a worse grade than any of its operands, so an infinity that
// the user supplies, as in a mask, may pass through.
#include "lib/jit/Validation.h"

#include "dialects/graph/GraphBuilder.h"
#include "dialects/graph/SourceNodes.h"
#include "graphc/inspect.hpp"
#include "lib/jit/Failure.h"

#include <atomic>
#include <cmath>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::trace {
namespace {

enum Grade : uint8_t { Finite, Infinite, NotANumber };

std::atomic<bool> isOn = false;
thread_local int pauses = 0;

class Checker {
public:
  explicit Checker(func::FuncOp program)
      : program(program), builder(program.front().getTerminator()),
        b(builder, builder.getUnknownLoc()) {}

  std::vector<std::string> run();

private:
  Value constant(Grade grade) { return b.scalar(grade, DType::I32); }
  Value gradeOf(Value tensor);
  void addCheck(Value tensor, Value allowed, const std::string &subject);
  void visit(Operation &op);

  func::FuncOp program;
  OpBuilder builder;
  GraphBuilder b;
  /// Within a node, the worst grade that went into a value.
  DenseMap<Value, Value> grades;
  SmallVector<Value> findings;
  std::vector<std::string> checks;
};

Value Checker::gradeOf(Value tensor) {
  Value magnitude = b.unary(UnaryKind::Abs, tensor);
  Value isInfinite =
      b.compare(CompareKind::Eq, magnitude, b.splat(INFINITY, tensor));
  Value each = b.select(b.compare(CompareKind::Ne, tensor, tensor),
                        constant(NotANumber), b.cast(isInfinite, DType::I32));
  auto axes = llvm::to_vector(llvm::seq(rankOf(tensor)));
  return grades[tensor] = b.reshape(b.reduce(ReduceKind::Max, each, axes), {1});
}

void Checker::addCheck(Value tensor, Value allowed,
                       const std::string &subject) {
  Value grade = gradeOf(tensor);
  findings.push_back(b.select(b.compare(CompareKind::Gt, grade, allowed), grade,
                              constant(Finite)));
  checks.push_back(fmt::format("{}{}, {}", toString(dtypeOf(tensor)),
                               pretty(shapeOf(tensor)), subject));
}

void Checker::visit(Operation &op) {
  Value allowed = constant(Finite);
  for (Value operand : op.getOperands())
    if (Value grade = grades.lookup(operand))
      allowed = b.binary(BinaryKind::Max, allowed, grade);
  for (Value result : op.getResults()) {
    bool leavesNode = llvm::any_of(result.getUsers(), [&](Operation *user) {
      return user->getLoc() != op.getLoc();
    });
    if (!isFloat(dtypeOf(result)))
      continue;
    if (isa<ConstantOp>(op))
      gradeOf(result);
    else if (leavesNode)
      addCheck(result, allowed, "made by " + describeLocation(op.getLoc()));
    else
      grades[result] = allowed;
  }
}

std::vector<std::string> Checker::run() {
  Block &body = program.front();
  auto ops =
      llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
  body.getTerminator()->setLoc(builder.getUnknownLoc());
  for (BlockArgument input : body.getArguments())
    if (isFloat(dtypeOf(input)))
      addCheck(input, constant(Infinite), "which the program was given");
  for (Operation *op : ops)
    visit(*op);
  if (checks.empty())
    return {};

  Value all = b.cast(b.create<ConcatOp>(findings, 0), DType::U8);
  unsigned index = program.getNumResults();
  body.getTerminator()->insertOperands(index, all);
  NamedAttribute name(kNameAttr, builder.getStringAttr("graphc validation"));
  // Only a function type that cannot take results makes this fail.
  (void)program.insertResult(index, all.getType(),
                             builder.getDictionaryAttr(name));
  return std::move(checks);
}

} // namespace

std::vector<std::string> addChecks(compiler::Ir &program) {
  return Checker(program.main()).run();
}

void reportChecks(ArrayRef<std::string> checks, const std::byte *findings) {
  static std::atomic_flag warned;
  if (!warned.test_and_set())
    std::fputs("graphc: validation is on, so timings are not representative\n",
               stderr);
  for (auto [index, subject] : llvm::enumerate(checks))
    if (auto grade = Grade(findings[index]); grade != Finite)
      fail("validation: there is {} in {}",
           grade == Infinite ? "an infinity" : "a NaN", subject);
}

ValidationPause::ValidationPause() { ++pauses; }

ValidationPause::~ValidationPause() { --pauses; }

} // namespace graphc::trace

void graphc::setValidation(bool on) { trace::isOn = on; }

bool graphc::validation() { return trace::isOn && trace::pauses == 0; }

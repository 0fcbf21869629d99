// The text of a Dim.
//
//   sum     = product (("+" | "-") product)*
//   product = unary (("*" | "/" | "%") unary)*
//   unary   = "-" unary | integer | "(" sum ")" | symbol
//           | ("min" | "max") "(" sum "," sum ")"
//   symbol  = (identifier | "'" text "'") ("[" integer ".." integer? "]")?
//
// A symbol without a range runs from 0 without bound. In quotes, '' is a quote.
#include "lib/support/Dim.h"
#include "lib/support/DimSize.h"
#include "lib/support/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace graphc {
namespace {

using Kind = DimAtom::Kind;

bool isNameCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

class Printer {
public:
  explicit Printer(bool withRanges) : withRanges(withRanges) {}

  std::string print(const Dim &dim) const {
    std::string text;
    auto append = [&](int64_t sign, const std::string &part) {
      if (text.empty())
        text = sign < 0 ? "-" : "";
      else
        text += sign < 0 ? " - " : " + ";
      text += part;
    };
    for (const DimTerm &term : dim.terms())
      append(term.coefficient, print(term));
    if (dim.isConstant() || dim.constantTerm() != 0)
      append(dim.constantTerm(), magnitude(dim.constantTerm()));
    return text;
  }

private:
  static std::string magnitude(int64_t value) {
    return std::to_string(std::abs(std::max(value, -kUnbounded)));
  }

  std::string print(const DimTerm &term) const {
    bool alone = term.coefficient == 1 && term.factors.size() == 1;
    llvm::SmallVector<std::string> parts;
    for (const DimAtomRef &factor : term.factors) {
      bool divides =
          factor->kind == Kind::FloorDiv || factor->kind == Kind::Mod;
      parts.push_back(divides && !alone ? "(" + print(*factor) + ")"
                                        : print(*factor));
    }
    if (term.coefficient != 1 && term.coefficient != -1)
      parts.push_back(magnitude(term.coefficient));
    return llvm::join(parts, "*");
  }

  std::string print(const DimAtom &atom) const {
    if (atom.kind == Kind::Symbol)
      return withRanges ? quote(atom.name) + print(atom.range) : atom.name;
    if (atom.kind == Kind::Min || atom.kind == Kind::Max)
      return fmt::format("{}({}, {})", atom.kind == Kind::Min ? "min" : "max",
                         print(atom.lhs), print(atom.rhs));
    return operand(atom.lhs) + (atom.kind == Kind::Mod ? "%" : "/") +
           operand(atom.rhs);
  }

  static std::string print(Range range) {
    if (range == Range())
      return "";
    return fmt::format("[{}..{}]", range.lo,
                       range.hi == kUnbounded ? "" : std::to_string(range.hi));
  }

  std::string operand(const Dim &dim) const {
    return dim.isConstant() || dim.asSymbol() ? print(dim)
                                              : "(" + print(dim) + ")";
  }

  static std::string quote(const std::string &name) {
    if (!name.empty() && !llvm::isDigit(name[0]) && name != "min" &&
        name != "max" && llvm::all_of(name, isNameCharacter))
      return name;
    std::string text = "'";
    for (char c : name)
      text.append(c == '\'' ? 2 : 1, c);
    return text + "'";
  }

  bool withRanges;
};

/// After a mistake it returns arbitrary values and consumes nothing more.
class Parser {
public:
  explicit Parser(llvm::StringRef text) : whole(text), rest(text) {}

  llvm::Expected<Dim> parse() {
    Dim result = sum();
    if (!rest.trim().empty())
      fail("an operator");
    if (!expected.empty())
      return makeError("cannot read the extent \"{}\": expected {}",
                       whole.str(), expected);
    return result;
  }

private:
  /// One level is printed with up to three, as in `-((...)/2)`.
  static constexpr int kMaxDepth = 3 * (kDeepestExtent + 1);

  Dim fail(const std::string &what) {
    if (expected.empty())
      expected = what;
    rest = "";
    return 1;
  }

  bool accept(llvm::StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  void expect(llvm::StringRef token) {
    if (!accept(token))
      fail("'" + token.str() + "'");
  }

  int64_t integer() {
    int64_t value = 1;
    rest = rest.ltrim();
    if (rest.consumeInteger(10, value))
      fail("a number");
    return value;
  }

  Dim sum() {
    for (Dim value = product();;) {
      if (accept("+"))
        value = value + product();
      else if (accept("-"))
        value = value - product();
      else
        return value;
    }
  }

  Dim product() {
    for (Dim value = unary();;) {
      if (accept("*"))
        value = times(value, unary());
      else if (accept("/"))
        value = floorDiv(value, divisor());
      else if (accept("%"))
        value = mod(value, divisor());
      else
        return value;
      if (!isTractable(value))
        return fail("a shorter expression");
    }
  }

  Dim times(const Dim &a, const Dim &b) {
    return canMultiply({a, b}) ? a * b : fail("a shorter expression");
  }

  Dim divisor() {
    Dim value = unary();
    return value.range().hi > 0 ? value : fail("a positive divisor");
  }

  Dim unary() {
    if (depth == kMaxDepth)
      return fail("less nesting");
    ++depth;
    Dim value = accept("-") ? -unary() : primary();
    --depth;
    return value;
  }

  Dim primary() {
    if (accept("(")) {
      Dim value = sum();
      expect(")");
      return value;
    }
    if (accept("'"))
      return symbol(quotedName());
    if (!rest.empty() && llvm::isDigit(rest[0]))
      return integer();
    llvm::StringRef name = rest.take_while(isNameCharacter);
    if (name.empty())
      return fail("a number or a name");
    rest = rest.drop_front(name.size());
    if (name != "min" && name != "max")
      return symbol(name.str());
    expect("(");
    Dim lhs = sum();
    expect(",");
    Dim rhs = sum();
    expect(")");
    Dim value = name == "min" ? min(lhs, rhs) : max(lhs, rhs);
    return isTractable(value) ? value : fail("a shorter expression");
  }

  std::string quotedName() {
    std::string name;
    while (true) {
      size_t end = rest.find('\'');
      if (end == llvm::StringRef::npos) {
        fail("a closing quote");
        return name;
      }
      name += rest.take_front(end);
      rest = rest.drop_front(end + 1);
      if (!rest.consume_front("'"))
        return name;
      name += '\'';
    }
  }

  Dim symbol(const std::string &name) {
    Range range;
    if (accept("[")) {
      range.lo = integer();
      expect("..");
      if (!accept("]")) {
        range.hi = integer();
        expect("]");
      }
    }
    return range.lo <= range.hi ? Dim::symbol(name, range)
                                : fail("a range that ascends");
  }

  llvm::StringRef whole, rest;
  std::string expected;
  int depth = 0;
};

} // namespace

llvm::Expected<Dim> Dim::parse(llvm::StringRef text) {
  return Parser(text).parse();
}

std::string Dim::str() const { return Printer(true).print(*this); }
std::string Dim::pretty() const { return Printer(false).print(*this); }

std::string pretty(llvm::ArrayRef<Dim> dims) {
  llvm::SmallVector<std::string> parts;
  for (const Dim &dim : dims)
    parts.push_back(dim.pretty());
  return "[" + llvm::join(parts, ", ") + "]";
}

} // namespace graphc

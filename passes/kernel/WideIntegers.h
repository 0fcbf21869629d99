// 64-bit integer arithmetic on pairs of 32-bit words.
#pragma once

#include "lib/scalar/Register.h"

namespace graphc::wide {

using scalar::Reg;
using scalar::WordPair;

WordPair select(Reg condition, WordPair onTrue, WordPair onFalse);
WordPair add(WordPair a, WordPair b);
WordPair subtract(WordPair a, WordPair b);
WordPair multiply(WordPair a, WordPair b);

struct Division {
  WordPair quotient, remainder;
};
/// Truncates. `b` must not be zero.
Division divide(WordPair a, WordPair b, bool isSigned);

/// `count` is a word below 64.
WordPair shiftLeft(WordPair a, Reg count);
WordPair shiftRight(WordPair a, Reg count, bool isSigned);

Reg isEqual(WordPair a, WordPair b);
Reg isLess(WordPair a, WordPair b, bool isSigned);

/// Rounds once, to a float of `width` bits.
Reg toFloat(WordPair a, unsigned width, bool isSigned);
/// Truncates; the result must fit.
WordPair fromFloat(Reg x);

} // namespace graphc::wide

#include "lib/support/Text.h"

#include "lib/support/Error.h"
#include "lib/support/Limits.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"

namespace graphc {

std::string decodeText(llvm::StringRef bytes) {
  bytes.consume_front("\xef\xbb\xbf");
  // The copy is aligned for UTF-16.
  std::string text = bytes.str(), converted;
  llvm::ArrayRef units(text.data(), text.size());
  if (llvm::hasUTF16ByteOrderMark(units) &&
      llvm::convertUTF16ToUTF8String(units, converted))
    return converted;
  return text;
}

llvm::Error checkNesting(llvm::StringRef text) {
  std::string closers;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    size_t kind = llvm::StringRef("([{<").find(c);
    if (quoted && c == '\\')
      ++i;
    else if (c == '"')
      quoted = !quoted;
    else if (quoted)
      continue;
    else if (text.substr(i).starts_with("//"))
      i = std::min(text.find_first_of("\r\n", i), text.size());
    else if (text.substr(i).starts_with("->"))
      ++i;
    else if (kind != llvm::StringRef::npos)
      closers += ")]}>"[kind];
    else if (closers.ends_with(c))
      closers.pop_back();
    if (std::ssize(closers) > limits::kBrackets)
      return makeError("the text is nested too deeply: more than {} brackets "
                       "are open at once",
                       limits::kBrackets);
  }
  return llvm::Error::success();
}

std::string toValidText(llvm::StringRef name) {
  if (llvm::json::isUTF8(name) && !name.contains('\0'))
    return name.str();
  std::string text;
  for (uint8_t byte : name.bytes())
    text += byte == 0 || byte >= 0x80 ? fmt::format("\\x{:02x}", byte)
                                      : std::string(1, char(byte));
  return text;
}

} // namespace graphc

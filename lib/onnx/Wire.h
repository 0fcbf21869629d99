// Reads the fields of protobuf messages.
#pragma once

#include "lib/onnx/Refusal.h"
#include "lib/support/Text.h"

#include "llvm/ADT/StringRef.h"

#include <protozero/pbf_reader.hpp>
#include <vector>

namespace graphc::onnx {

/// The field that a reader stands at. Reading it as the wrong kind refuses.
class Field {
public:
  explicit Field(protozero::pbf_reader &reader)
      : reader(reader), tag(reader.tag()) {}

  uint32_t number() const { return tag; }
  int64_t integer() { return take(Kind::varint).get_int64(); }
  float real() { return take(Kind::fixed32).get_float(); }
  llvm::StringRef bytes() {
    auto view = take(Kind::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  std::string string() { return toValidText(bytes()); }

  /// Repeated numbers come packed or one to a field.
  void appendIntegers(std::vector<int64_t> &values) {
    if (reader.wire_type() == Kind::varint)
      return values.push_back(integer());
    for (int64_t value : take(Kind::length_delimited).get_packed_int64())
      values.push_back(value);
  }
  void appendFloats(std::vector<float> &values) {
    if (reader.wire_type() == Kind::fixed32)
      return values.push_back(real());
    for (float value : take(Kind::length_delimited).get_packed_float())
      values.push_back(value);
  }
  void appendDoubles(std::vector<double> &values) {
    if (reader.wire_type() == Kind::fixed64)
      return values.push_back(take(Kind::fixed64).get_double());
    for (double value : take(Kind::length_delimited).get_packed_double())
      values.push_back(value);
  }

  void skipUnlessRead() {
    if (!wasRead)
      reader.skip();
  }

private:
  using Kind = protozero::pbf_wire_type;

  protozero::pbf_reader &take(Kind kind) {
    if (reader.wire_type() != kind)
      throw protozero::unknown_pbf_wire_type_exception();
    wasRead = true;
    return reader;
  }

  protozero::pbf_reader &reader;
  uint32_t tag;
  bool wasRead = false;
};

/// Calls `visit(Field &)` for each field of `message`.
template <typename Visitor>
void forEachField(llvm::StringRef message, Visitor visit) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) {
      Field field(reader);
      visit(field);
      field.skipUnlessRead();
    }
  } catch (const protozero::end_of_buffer_exception &) {
    refuse("the file is cut short or damaged: its data ends too early");
  } catch (const protozero::exception &) {
    refuse("the file is damaged, or is not in ONNX's format");
  }
}

} // namespace graphc::onnx

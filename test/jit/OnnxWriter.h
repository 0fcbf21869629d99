// Writes small ONNX files, by the field numbers of onnx.proto.
#pragma once

#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

class OnnxWriter {
public:
  static constexpr int kF32 = 1, kI64 = 7;
  /// An extent is a number or a name.
  using Extents = std::vector<std::string>;

  OnnxWriter &input(const char *name, int type, const Extents &shape) {
    return port(11, name, type, shape);
  }
  OnnxWriter &output(const char *name, int type, const Extents &shape) {
    return port(12, name, type, shape);
  }

  /// The node is called `make_<output>`. `axis` is an attribute.
  OnnxWriter &node(const char *type, const std::vector<const char *> &inputs,
                   const char *output, int axis = -1) {
    Message writer(graph), node(writer, 1);
    for (const char *input : inputs)
      node.add_string(1, input);
    node.add_string(2, output);
    node.add_string(3, std::string("make_") + output);
    node.add_string(4, type);
    if (axis >= 0) {
      Message attribute(node, 5);
      attribute.add_string(1, "axis");
      attribute.add_int64(3, axis);
      attribute.add_int32(20, 2);
    }
    return *this;
  }

  /// With a `location`, the values are in that file instead.
  OnnxWriter &weight(const char *name, const std::vector<int64_t> &shape,
                     const std::vector<float> &values,
                     const char *location = nullptr) {
    Message writer(graph), weight(writer, 5);
    weight.add_packed_int64(1, shape.begin(), shape.end());
    weight.add_int32(2, kF32);
    weight.add_packed_float(4, values.begin(), values.end());
    weight.add_string(8, name);
    if (location) {
      addEntry(weight, 13, "location", location);
      weight.add_int32(14, 1);
    }
    return *this;
  }

  std::string bytes() const {
    std::string bytes, named = graph;
    Message(named).add_string(2, "the graph");
    Message model(bytes);
    model.add_int64(1, 8);
    model.add_string(2, "a test");
    model.add_string(4, "org.example");
    model.add_int64(5, 3);
    model.add_string(6, "a description");
    model.add_string(7, named);
    Message(model, 8).add_int64(2, 17);
    addEntry(model, 14, "labels", "cat,dog");
    return bytes;
  }

private:
  using Message = protozero::pbf_writer;

  static void addEntry(Message &parent, int field, const char *key,
                       const char *value) {
    Message entry(parent, field);
    entry.add_string(1, key);
    entry.add_string(2, value);
  }

  OnnxWriter &port(int field, const char *name, int elementType,
                   const Extents &extents) {
    std::string shape;
    for (const std::string &extent : extents) {
      Message writer(shape), axis(writer, 1);
      if (std::isdigit(extent[0]))
        axis.add_int64(1, std::stoll(extent));
      else
        axis.add_string(2, extent);
    }
    Message writer(graph), port(writer, field);
    port.add_string(1, name);
    Message type(port, 2), tensor(type, 1);
    tensor.add_int32(1, elementType);
    tensor.add_string(2, shape);
    return *this;
  }

  std::string graph;
};

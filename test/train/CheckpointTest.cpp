#include "graphc/checkpoint.hpp"

#include "test/jit/Fixture.h"

#include <fstream>

namespace {

class Checkpoints : public Jit {
protected:
  std::string path() const { return folder + "/run.safetensors"; }

  /// The error for a file of these bytes.
  std::string refusalOf(const std::string &bytes) {
    std::ofstream(path()) << bytes;
    return errorOf([&] { gc::loadSafetensors(path()); });
  }
};

std::string fileOf(const std::string &header, size_t dataBytes) {
  uint64_t length = header.size();
  return std::string(reinterpret_cast<const char *>(&length), 8) + header +
         std::string(dataBytes, '\2');
}

TEST_F(Checkpoints, EveryPartComesBack) {
  gc::saveCheckpoint(path(), {{{{"w", counting({2, 3})}, {"e", counting({0})}},
                               {{"n\"", gc::tensor({true, false, true})}},
                               {{"step", gc::full({}, 7, DType::I32)}},
                               {{"key", gc::random::key(5)}}},
                              12,
                              {{"epoch", "3"}}});
  auto [state, steps, metadata] = gc::loadCheckpoint(path());
  EXPECT_EQ(steps, 12);
  EXPECT_EQ(metadata, (gc::Metadata{{"epoch", "3"}}));
  EXPECT_EQ(state.parameters.size(), 2u);
  EXPECT_EQ(state.random.at("key").dtype(), DType::U32);
  Expectations expect;
  expect(state.parameters.at("w"), {2, 3}, {0, 1, 2, 3, 4, 5});
  expect(state.parameters.at("e"), {0}, {});
  expect(state.buffers.at("n\""), {3}, {1, 0, 1});
  expect(state.optimizer.at("step"), {}, {7});
  expect(state.random.at("key"), {2}, {0, 5});
  expect.verify();
}

TEST_F(Checkpoints, OtherFilesAreRefused) {
  gc::saveCheckpoint(path(), {});
  gc::Safetensors contents = gc::loadSafetensors(path());
  contents.metadata["graphc.version"] = "2";
  gc::saveSafetensors(path(), contents);
  EXPECT_REFUSED(gc::loadCheckpoint(path()),
                 "format version 2, but this graphc reads up to version 1");
  gc::saveSafetensors(path(), {});
  EXPECT_REFUSED(gc::loadCheckpoint(path()), "note: loadWeights");
}

TEST_F(Checkpoints, AFailedSaveKeepsTheOldFile) {
  gc::saveCheckpoint(path(), {.steps = 3});
  Tensor x = gc::ones({1});
  EXPECT_REFUSED(gc::saveCheckpoint(path(), {{{{"a", x}}, {{"a", x}}}}),
                 "both a parameter and a buffer");
  EXPECT_REFUSED(gc::saveCheckpoint(path(), {{{{"graphc.a", x}}}}), "reserved");
  EXPECT_REFUSED(gc::saveCheckpoint(path(), {.metadata = {{"a", "\xff"}}}),
                 "not UTF-8");
  EXPECT_REFUSED(gc::saveCheckpoint(folder + "/no/file", {}), "no folder");
  EXPECT_EQ(gc::loadCheckpoint(path()).steps, 3);
}

TEST_F(Checkpoints, WeightsLoadByNameOrNotAtAll) {
  gc::Array halves = gc::read(counting({2, 3})).astype(DType::BF16);
  gc::saveSafetensors(path(), {{{"a", halves}, {"model.b", halves}}});
  gc::TrainingState state{{{"a", gc::zeros({2, 3})}, {"b", gc::zeros({1})}}};
  EXPECT_REFUSED(gc::loadWeights(path(), state),
                 "lacks \"b\"\nnote: nothing uses its \"model.b\"");
  state.buffers["model.b"] = gc::zeros({3, 2});
  EXPECT_REFUSED(gc::loadWeights(path(), state, true),
                 "\"model.b\" is [2, 3] in the file, but [3, 2]");
  expectValues(gc::read(gc::sum(state.parameters["a"])), {}, {0});

  state.buffers.clear();
  EXPECT_EQ(gc::loadWeights(path(), state, true),
            std::vector<std::string>{"b"});
  EXPECT_EQ(state.parameters["a"].dtype(), DType::F32);
  expectValues(gc::read(state.parameters["a"]), {2, 3}, {0, 1, 2, 3, 4, 5});
}

TEST_F(Checkpoints, BrokenFilesAreExplained) {
  auto tensor = [](const char *name, const char *type, const char *shape,
                   const char *offsets) {
    return std::string("\"") + name + "\":{\"dtype\":\"" + type +
           "\",\"shape\":" + shape + ",\"data_offsets\":" + offsets + "}";
  };
  auto only = [&](const char *type, const char *shape, const char *offsets,
                  size_t bytes) {
    return fileOf("{" + tensor("a", type, shape, offsets) + "}", bytes);
  };
  std::string good = only("F32", "[2]", "[0,8]", 8);
  const std::pair<std::string, const char *> cases[] = {
      {good, "no error"},
      {good + "x", "the last 1 bytes belong to no tensor"},
      {"PK\3\4 and so on", "torch.save"},
      {"\x80\2 and so on", "torch.save"},
      {"version https://git-lfs", "Git LFS pointer"},
      {std::string(8, '\xff') + "{}", "more than safetensors allows"},
      {fileOf("{\"a\":", 0), "not JSON"},
      {fileOf("{\"a\":" + std::string(100000, '['), 0), "nested too deeply"},
      {fileOf("{\"a\":3}", 0), "tensor \"a\": it has no type"},
      {fileOf("{\"__metadata__\":{\"a\":3}}", 0), "strings to strings"},
      {only("F8_E4M3", "[8]", "[0,8]", 8), "no type F8_E4M3"},
      {only("F32", "[-2]", "[0,8]", 8), "not a list of extents"},
      {only("F32", "[2]", "[8,0]", 8), "not a start and an end"},
      {only("F32", "[3]", "[0,8]", 8), "8 bytes do not suit f32[3]"},
      {only("U8", "[4294967296,4294967296]", "[0,0]", 0), "do not suit"},
      {only("U8", "[4294967296,4294967296,0]", "[0,0]", 0), "too large"},
      {only("F32", "[1]", "[4,8]", 8), "bytes before it belong to no tensor"},
      {only("BOOL", "[1]", "[0,1]", 1), "neither 0 nor 1"},
      {fileOf("{" + tensor("a", "U8", "[2]", "[0,2]") + "," +
                  tensor("b", "U8", "[2]", "[1,3]") + "}",
              3),
       "\"b\": it overlaps another"}};
  for (const auto &[bytes, message] : cases)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, message, refusalOf(bytes));
  for (size_t size = 9; size < good.size(); ++size)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "cut short",
                        refusalOf(good.substr(0, size)));
}

} // namespace

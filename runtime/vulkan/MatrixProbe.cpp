// The kernel loads a matrix of each role whose elements are their own offsets,
// and each lane writes out how many it holds, and which.
#include "runtime/vulkan/MatrixProbe.h"

#include "runtime/vulkan/Commands.h"
#include "runtime/vulkan/Pipelines.h"

#include <bit>
#include <cstring>

namespace graphc::runtime::vulkan {
namespace {

/// The buffer, in words: the offsets as f16, then as f32, then the answers.
constexpr uint32_t kLargestMatrix = 256;
constexpr uint32_t kFloatsStart = kLargestMatrix / 2;
constexpr uint32_t kAnswersStart = kFloatsStart + kLargestMatrix;
constexpr uint32_t kRoles = 3, kSumsRole = 2;
constexpr uint32_t kElements = FragmentLayout::kElements;

/// Where the lanes write an element, or after the last their count.
uint32_t answerStart(const MatrixLayout &layout, uint32_t role, uint32_t slot) {
  return kAnswersStart + (role * (kElements + 1) + slot) * layout.subgroupSize;
}

/// From the SPIR-V specification.
enum Opcode : uint16_t {
  OpExtension = 10,
  OpMemoryModel = 14,
  OpEntryPoint = 15,
  OpExecutionMode = 16,
  OpCapability = 17,
  OpTypeVoid = 19,
  OpTypeInt = 21,
  OpTypeFloat = 22,
  OpTypeRuntimeArray = 29,
  OpTypeStruct = 30,
  OpTypePointer = 32,
  OpTypeFunction = 33,
  OpConstant = 43,
  OpFunction = 54,
  OpFunctionEnd = 56,
  OpVariable = 59,
  OpLoad = 61,
  OpStore = 62,
  OpAccessChain = 65,
  OpDecorate = 71,
  OpMemberDecorate = 72,
  OpCompositeExtract = 81,
  OpConvertFToU = 109,
  OpIAdd = 128,
  OpLabel = 248,
  OpReturn = 253,
  OpTypeCooperativeMatrix = 4456,
  OpCooperativeMatrixLoad = 4457,
  OpCooperativeMatrixLength = 4460,
};
constexpr uint32_t kInput = 1, kPushConstant = 9, kDeviceAddress = 5349;
constexpr uint32_t kAligned = 2, kSubgroupScope = 3, kRowMajor = 0;

using Words = std::vector<uint32_t>;

void append(Words &section, Opcode opcode, const Words &operands) {
  section.push_back(uint32_t(operands.size() + 1) << 16 | opcode);
  section.insert(section.end(), operands.begin(), operands.end());
}

Words spell(std::string_view text) {
  Words words(text.size() / 4 + 1);
  std::memcpy(words.data(), text.data(), text.size());
  return words;
}

class Assembler {
public:
  explicit Assembler(const MatrixLayout &layout) : layout(layout) {}

  Words assemble() {
    uint32_t nothing = type(OpTypeVoid, {});
    uint32_t main =
        value(OpFunction, nothing, {0, type(OpTypeFunction, {nothing})});
    append(body, OpLabel, {++lastId});
    uint32_t member =
        value(OpAccessChain, type(OpTypePointer, {kPushConstant, address}),
              {pushed, constant(0)});
    buffer = value(OpLoad, address, {member});
    lane = value(OpLoad, word, {laneVariable});
    for (uint32_t role = 0; role < kRoles; ++role)
      probe(role);
    append(body, OpReturn, {});
    append(body, OpFunctionEnd, {});

    Words words = preamble(main);
    words.insert(words.end(), globals.begin(), globals.end());
    words.insert(words.end(), body.begin(), body.end());
    return words;
  }

private:
  uint32_t type(Opcode opcode, Words operands) {
    operands.insert(operands.begin(), ++lastId);
    append(globals, opcode, operands);
    return lastId;
  }
  uint32_t value(Opcode opcode, uint32_t type, Words operands) {
    operands.insert(operands.begin(), {type, ++lastId});
    bool isGlobal = opcode == OpConstant || opcode == OpVariable;
    append(isGlobal ? globals : body, opcode, operands);
    return lastId;
  }
  uint32_t constant(uint32_t number) {
    return value(OpConstant, word, {number});
  }
  uint32_t variable(uint32_t storage, uint32_t held) {
    return value(OpVariable, type(OpTypePointer, {storage, held}), {storage});
  }
  uint32_t wordAt(uint32_t index) {
    return value(OpAccessChain, wordAddress, {buffer, constant(0), index});
  }

  void probe(uint32_t role) {
    bool isSums = role == kSumsRole;
    uint32_t element = isSums ? single : half, side = constant(layout.side);
    uint32_t matrixType =
        type(OpTypeCooperativeMatrix,
             {element, constant(kSubgroupScope), side, side, constant(role)});
    uint32_t matrix =
        value(OpCooperativeMatrixLoad, matrixType,
              {wordAt(constant(isSums ? kFloatsStart : 0)), constant(kRowMajor),
               constant(layout.side / (isSums ? 1 : 2)), kAligned, 16});
    for (uint32_t slot = 0; slot <= kElements; ++slot) {
      uint32_t answer =
          slot == kElements
              ? value(OpCooperativeMatrixLength, word, {matrixType})
              : value(OpConvertFToU, word,
                      {value(OpCompositeExtract, element, {matrix, slot})});
      uint32_t index = value(OpIAdd, word,
                             {lane, constant(answerStart(layout, role, slot))});
      append(body, OpStore, {wordAt(index), answer, kAligned, 4});
    }
  }

  Words preamble(uint32_t main) const {
    constexpr uint32_t kMagic = 0x07230203, kVersion = 0x10500;
    Words words{kMagic, kVersion, 0, lastId + 1, 0};
    // Shader, Float16, GroupNonUniform, VulkanMemoryModel,
    // PhysicalStorageBufferAddresses and CooperativeMatrixKHR.
    for (uint32_t capability : {1, 9, 61, 5345, 5347, 6022})
      append(words, OpCapability, {capability});
    append(words, OpExtension, spell("SPV_KHR_cooperative_matrix"));
    constexpr uint32_t kAddresses64 = 5348, kVulkanModel = 3, kCompute = 5;
    append(words, OpMemoryModel, {kAddresses64, kVulkanModel});
    Words name = spell("main");
    append(words, OpEntryPoint,
           {kCompute, main, name[0], name[1], pushed, laneVariable});
    constexpr uint32_t kLocalSize = 17;
    append(words, OpExecutionMode,
           {main, kLocalSize, layout.subgroupSize, 1, 1});
    constexpr uint32_t kBlock = 2, kArrayStride = 6, kBuiltIn = 11,
                       kOffset = 35, kLaneId = 41;
    append(words, OpDecorate, {array, kArrayStride, 4});
    append(words, OpDecorate, {laneVariable, kBuiltIn, kLaneId});
    for (uint32_t structure : {block, parameters}) {
      append(words, OpDecorate, {structure, kBlock});
      append(words, OpMemberDecorate, {structure, 0, kOffset, 0});
    }
    return words;
  }

  const MatrixLayout &layout;
  Words globals, body;
  uint32_t lastId = 0;
  uint32_t word = type(OpTypeInt, {32, 0});
  uint32_t half = type(OpTypeFloat, {16}), single = type(OpTypeFloat, {32});
  uint32_t array = type(OpTypeRuntimeArray, {word});
  uint32_t block = type(OpTypeStruct, {array});
  uint32_t address = type(OpTypePointer, {kDeviceAddress, block});
  uint32_t wordAddress = type(OpTypePointer, {kDeviceAddress, word});
  uint32_t parameters = type(OpTypeStruct, {address});
  uint32_t pushed = variable(kPushConstant, parameters);
  uint32_t laneVariable = variable(kInput, word);
  uint32_t buffer = 0, lane = 0;
};

/// The matrices' elements, and room for the answers.
Words makeQuestion(const MatrixLayout &layout) {
  Words words(answerStart(layout, kRoles, 0));
  for (uint32_t offset = 1; offset < kLargestMatrix; ++offset) {
    auto bits = std::bit_cast<uint32_t>(float(offset));
    words[kFloatsStart + offset] = bits;
    // f16 has 13 fewer bits of mantissa, and a bias that is less by 112.
    words[offset / 2] |= ((bits >> 13) - (112 << 10)) << (offset % 2 * 16);
  }
  return words;
}

bool isAnswerOf(const MatrixLayout &layout, const Words &words) {
  const FragmentLayout roles[] = {layout.left, layout.right, layout.sums};
  for (uint32_t role = 0; role < kRoles; ++role)
    for (uint32_t slot = 0; slot <= kElements; ++slot)
      for (uint32_t lane = 0; lane < layout.subgroupSize; ++lane)
        if (words[answerStart(layout, role, slot) + lane] !=
            (slot == kElements ? kElements : roles[role].offsetOf(lane, slot)))
          return false;
  return true;
}

} // namespace

Result<bool> hasMatrixLayout(const ContextRef &context,
                             const MatrixLayout &layout) {
  Words code = Assembler(layout).assemble(), words = makeQuestion(layout);
  Kernel kernel{.name = "matrix_probe",
                .spirv = code,
                .workgroupSize = layout.subgroupSize,
                .subgroupSize = layout.subgroupSize};
  GRAPHC_TRY_VALUE(pipelines, createPipelines(*context, {&kernel, 1},
                                              {.cachesPipelines = false}));
  size_t bytes = words.size() * sizeof(uint32_t);
  GRAPHC_TRY_VALUE(buffer, Buffer::create(context, bytes, MemoryUse::Parameters,
                                          "a probe of the matrix units"));
  std::memcpy(buffer->data(), words.data(), bytes);
  GRAPHC_TRY(buffer->flush());

  GRAPHC_TRY_VALUE(commands, Commands::create(context));
  GRAPHC_TRY(commands.record([&](Recorder recorder) {
    VkDeviceAddress address = buffer->address();
    recorder.api.vkCmdBindPipeline(recorder.commands,
                                   VK_PIPELINE_BIND_POINT_COMPUTE,
                                   pipelines.byKernel.front().get());
    recorder.api.vkCmdPushConstants(recorder.commands, pipelines.layout.get(),
                                    VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                    sizeof address, &address);
    recorder.api.vkCmdDispatch(recorder.commands, 1, 1, 1);
    recorder.barrier(kKernels, kHostReads);
  }));
  GRAPHC_TRY(commands.run());
  GRAPHC_TRY(buffer->invalidate());
  std::memcpy(words.data(), buffer->data(), bytes);
  return isAnswerOf(layout, words);
}

} // namespace graphc::runtime::vulkan

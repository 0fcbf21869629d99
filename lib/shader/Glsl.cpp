#include "lib/shader/Glsl.h"

#include "lib/support/Error.h"
#include "lib/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

#include <filesystem>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

using llvm::StringRef;

namespace graphc::shader {
namespace {

/// The text of every file that went into a shader, by name.
class Sources : public glslang::TShader::Includer {
public:
  IncludeResult *includeLocal(const char *header, const char *includer,
                              size_t depth) override {
    // A file that includes itself would never end.
    constexpr size_t kMaxDepth = 32;
    std::string path = std::filesystem::path(includer).parent_path() / header;
    auto file = llvm::MemoryBuffer::getFile(path);
    if (!file || depth > kMaxDepth)
      return nullptr;
    const std::string &text =
        texts.try_emplace(path, decodeText((*file)->getBuffer())).first->second;
    return new IncludeResult(path, text.data(), text.size(), nullptr);
  }
  void releaseInclude(IncludeResult *result) override { delete result; }

  /// Empty if there is no such line.
  StringRef line(StringRef file, size_t number) const {
    auto text = texts.find(file.str());
    llvm::SmallVector<StringRef> lines;
    if (text != texts.end())
      StringRef(text->second).split(lines, '\n');
    return number - 1 < lines.size() ? lines[number - 1].trim() : "";
  }

  std::map<std::string, std::string> texts;
};

/// Keeps the errors of glslang's log, each followed by the line it is about.
llvm::Error toError(StringRef log, const std::string &file,
                    const Sources &sources) {
  llvm::Regex located("^(.+):([0-9]+): ");
  std::vector<std::string> messages;
  for (StringRef entry : llvm::split(log, '\n')) {
    if (!entry.consume_front("ERROR: ") || entry.contains(" compilation "))
      continue;
    llvm::SmallVector<StringRef> parts;
    size_t number = 0;
    if (!located.match(entry, &parts) || parts[2].getAsInteger(10, number)) {
      messages.push_back(file + ": " + entry.rtrim().str());
      continue;
    }
    messages.push_back(entry.rtrim().str());
    if (StringRef text = sources.line(parts[1], number); !text.empty())
      messages.push_back(fmt::format("{:>5} | {}", number, text.str()));
  }
  if (messages.empty())
    return makeError("{}: {}", file, log.trim().str());
  return makeError("{}", llvm::join(messages, "\n"));
}

} // namespace

llvm::Expected<std::vector<uint32_t>>
compileGlsl(const std::string &source, const std::string &file,
            const std::map<std::string, std::string> &defines) {
  // Never undone, since parsing the built-in functions is most of the work.
  [[maybe_unused]] static bool isInitialized = glslang::InitializeProcess();

  std::string preamble = "#extension GL_GOOGLE_include_directive : enable\n";
  for (const auto &[name, value] : defines)
    preamble += fmt::format("#define {} {}\n", name, value);
  Sources sources;
  sources.texts[file] = source;
  const char *text = source.c_str(), *name = file.c_str();

  glslang::TShader shader(EShLangCompute);
  shader.setStringsWithLengthsAndNames(&text, nullptr, &name, 1);
  shader.setPreamble(preamble.c_str());
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute,
                     glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_4);
  constexpr int kDefaultVersion = 460;
  auto rules = EShMessages(EShMsgSpvRules | EShMsgVulkanRules);
  if (!shader.parse(GetDefaultResources(), kDefaultVersion, false, rules,
                    sources))
    return toError(shader.getInfoLog(), file, sources);
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(rules))
    return toError(program.getInfoLog(), file, sources);

  std::vector<uint32_t> words;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words);
  return words;
}

} // namespace graphc::shader

#include "tools/graphc/CommandLine.h"

#include "lib/compiler/Extents.h"
#include "tools/graphc/Version.h"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

namespace graphc::cli {
namespace {

constexpr int kWrongUsage = 2;

constexpr const char *kExamples = R"(Examples:
  graphc run model.onnx -i image=photo.jpg
  graphc compile model.onnx --dim batch=1..32 --precision f16 -o model.gcm
  graphc bench model.gcm --dim batch=8 --profile

`graphc COMMAND --help` describes a command.)";

constexpr const char *kCompileExamples = R"(Examples:
  graphc compile model.onnx --dim batch=1..32 --precision f16 -o model.gcm
  graphc compile model.onnx --shape image=1x3x64..1024x64..1024 -o model.gcm
  graphc compile model.onnx --emit dot | dot -Tsvg > fusions.svg
  graphc compile model.onnx --emit hlsl -o shaders/)";

constexpr const char *kRunExamples = R"(Examples:
  graphc run model.onnx -i photo.jpg --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225
  graphc run model.gcm -i x=x.npy -i mask=mask.npy -o outputs.npz
  graphc run model.onnx -i inputs.npz --precision f16 --check)";

constexpr const char *kBenchExamples = R"(Examples:
  graphc bench model.onnx --dim batch=32 --precision f16
  graphc bench model.gcm --profile --trace trace.json)";

constexpr const char *kCompareExamples = R"(Examples:
  graphc compare plain.json tuned.json

The records come from commands such as:
  graphc bench model.onnx --json --profile --tune > tuned.json)";

constexpr const char *kCacheExamples = R"(Examples:
  graphc cache --clear
  graphc cache --export tuning.json)";

constexpr const char *kInspectExamples = R"(Examples:
  graphc inspect model.gcm
  graphc inspect model.onnx --dim batch=1 --target portable --json)";

constexpr const char *kDevicesExamples = R"(Examples:
  graphc devices
  graphc devices --json | jq '.[0]' > gpu.json    # a file for --target)";

/// A flag that may be repeated, and takes one value each time.
CLI::Option *repeated(CLI::Option *option) {
  return option->expected(1)->allow_extra_args(false)->take_all();
}

void addExtentFlag(CLI::App &command, Options &options, const char *flag,
                   decltype(compiler::parseDim) *parse, const char *form,
                   const char *help) {
  auto add = [=, &options](const std::vector<std::string> &values) {
    for (const std::string &value : values)
      if (llvm::Error error = parse(value, options.extents))
        throw CLI::ValidationError(flag, llvm::toString(std::move(error)));
  };
  repeated(
      command.add_option_function<std::vector<std::string>>(flag, add, help))
      ->type_name(form);
}

CLI::App &addModelCommand(CLI::App &app, Options &options, const char *name,
                          const char *summary, const char *examples) {
  CLI::App &command = *app.add_subcommand(name, summary)->footer(examples);
  command.add_option("MODEL", options.model, "An .onnx, .mlir or .gcm file")
      ->type_name("FILE")
      ->required();
  command
      .add_option("--device", options.device,
                  "By index or part of its name; the default is the best GPU")
      ->type_name("DEVICE");
  repeated(command.add_option("--target", options.targets,
                              "What kernels may assume of a device"))
      ->type_name("native|portable|FILE.json");
  addExtentFlag(command, options, "--dim", compiler::parseDim, "NAME=N|LO..HI",
                "The value or range of a symbolic extent");
  addExtentFlag(command, options, "--shape", compiler::parseShape,
                "INPUT=1x3x224x224", "An input's extents; each may be a range");
  command
      .add_option_function<std::string>(
          "--precision",
          [&](const std::string &value) {
            options.pipeline.f16 = value == "f16";
          },
          "f16 stores floats in 16 bits and uses the matrix units")
      ->type_name("f32|f16")
      ->check(CLI::IsMember({"f32", "f16"}).description(""));
  command.add_flag_callback(
      "--no-fusion", [&] { options.pipeline.fuse = false; },
      "Make one kernel for each operation");
  command.add_flag_callback(
      "--no-nhwc", [&] { options.pipeline.channelsLast = false; },
      "Leave convolutions in the model's layout");
  CLI::Option *tune =
      command.add_flag("--tune", options.tune,
                       "Time each kernel's variants on the device, once");
  command
      .add_option("--tune-seconds", options.tuneSeconds,
                  "Start no more tuning after this long")
      ->type_name("SECONDS")
      ->needs(tune);
  return command;
}

void addJsonFlag(CLI::App &command, Options &options) {
  command.add_flag("--json", options.json, "Print JSON");
}

void addCompile(CLI::App &app, Options &options) {
  CLI::App &command = addModelCommand(
      app, options, "compile", "Make a module, or show a step of the compiler",
      kCompileExamples);
  command
      .add_option("-o,--output", options.output,
                  "The module; with --emit a file, or a folder for kernels")
      ->type_name("PATH");
  command
      .add_option(
          "--emit", options.emit,
          "graph, optimized, kernel, schedule, spirv, glsl, hlsl, msl or dot")
      ->type_name("FORM")
      ->check(CLI::IsMember({"graph", "optimized", "kernel", "schedule",
                             "spirv", "glsl", "hlsl", "msl", "dot"})
                  .description(""));
}

void addRun(CLI::App &app, Options &options) {
  CLI::App &command = addModelCommand(app, options, "run",
                                      "Run a model on files", kRunExamples);
  command.get_option("--device")
      ->description(
          "By index or part of its name, or `reference` for the interpreter");
  repeated(command.add_option("-i,--input", options.inputs,
                              "An .npy, .npz, .pb, PNG or JPEG file"))
      ->type_name("[NAME=]FILE");
  command
      .add_option("-o,--output", options.output,
                  "Save the outputs, and print no summary")
      ->type_name("OUT.npz|OUT.npy");
  command.add_option("--mean", options.mean, "Subtracted from an image's 0..1")
      ->type_name("R,G,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--std", options.deviation, "Then divides it")
      ->type_name("R,G,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag(
      "--check", options.check,
      "Compare with the reference, and name a kernel that departs");
  command.add_flag("--validate", options.validate,
                   "Fail if a kernel makes a NaN or an infinity, and name it");
}

void addBench(CLI::App &app, Options &options) {
  CLI::App &command = addModelCommand(
      app, options, "bench", "Time a model on random inputs", kBenchExamples);
  addJsonFlag(command, options);
  command.add_flag("--validate", options.validate,
                   "First check an untimed run for NaN and infinity");
  command.add_flag("--copies", options.copies,
                   "Include the copies from and to the host");
  command.add_flag("--profile", options.profile, "Time each dispatch too");
  command.add_option("--trace", options.trace, "Save those times for Perfetto")
      ->type_name("FILE.json");
  command
      .add_option("--warm-up", options.warmUpSeconds, "How long to run first")
      ->type_name("SECONDS")
      ->capture_default_str();
  command.add_option("--duration", options.seconds, "How long to measure")
      ->type_name("SECONDS")
      ->capture_default_str();
}

void addCompare(CLI::App &app, Options &options) {
  CLI::App &command =
      *app.add_subcommand("compare", "Compare two records of `bench --json`")
           ->footer(kCompareExamples);
  command.add_option("BEFORE", options.before, "A record")
      ->type_name("FILE")
      ->required();
  command.add_option("AFTER", options.after, "Another")
      ->type_name("FILE")
      ->required();
  addJsonFlag(command, options);
}

void addCache(CLI::App &app, Options &options) {
  CLI::App &command =
      *app.add_subcommand("cache", "Show where the caches are, and their size")
           ->footer(kCacheExamples);
  CLI::Option *clear = command.add_flag("--clear", options.clear, "Empty them");
  CLI::Option *save =
      command
          .add_option("--export", options.exportTo, "Save the tuning results")
          ->type_name("FILE.json")
          ->excludes(clear);
  command
      .add_option("--import", options.importFrom,
                  "Add tuning results that were exported")
      ->type_name("FILE.json")
      ->excludes(clear, save);
}

/// Refuses flags that make sense alone but not together.
void checkUsage(const std::string &command, const Options &options) {
  auto refuseIf = [](bool wrong, const char *message) {
    if (wrong)
      throw CLI::ValidationError(message);
  };
  bool makesModule = command == "compile" && options.emit.empty();
  refuseIf(makesModule && options.output.empty(),
           "compile needs -o OUT.gcm, or --emit");
  refuseIf(!makesModule && options.targets.size() > 1,
           "only a module that is being compiled takes several targets");
  refuseIf(options.usesReference() && command != "run",
           "only `graphc run` takes --device reference");
  refuseIf(options.usesReference() && (options.check || options.validate),
           "--check and --validate look at kernels, which the reference lacks");
  refuseIf(options.usesReference() && options.tune,
           "--tune times kernels, which the reference lacks");
  refuseIf(!(options.tuneSeconds >= 0),
           "--tune-seconds is a number of seconds, 0 or more");
  refuseIf(llvm::is_contained(options.deviation, 0.0), "--std cannot be 0");
  for (double seconds : {options.warmUpSeconds, options.seconds})
    refuseIf(!std::isfinite(seconds) || seconds < 0,
             "a time is a number of seconds, 0 or more");
}

const std::map<std::string, llvm::Error (*)(const Options &)> kCommands = {
    {"compile", compileCommand}, {"run", runCommand},
    {"bench", benchCommand},     {"inspect", inspectCommand},
    {"devices", devicesCommand}, {"cache", cacheCommand},
    {"compare", compareCommand}};

/// The parser would look past a wrong first word, and complain of the others.
void checkCommand(llvm::StringRef word) {
  if (!word.starts_with('-') && !kCommands.contains(word.str()))
    throw CLI::ValidationError(
        fmt::format("\"{}\" is not one of the commands: {}", word.str(),
                    fmt::join(llvm::make_first_range(kCommands), ", ")));
}

/// A word that belongs to no flag is mostly a file that lacks its flag.
std::string describeFailure(const CLI::App *app, const CLI::Error &error) {
  std::string text = error.what();
  std::vector<std::string> extras = app->remaining(/*recurse=*/true);
  if (dynamic_cast<const CLI::ExtrasError *>(&error) && !extras.empty() &&
      !extras.front().starts_with('-')) {
    if (app->got_subcommand("run"))
      text += "\nnote: each input is given as -i FILE or -i NAME=FILE";
    if (app->got_subcommand("compile"))
      text += "\nnote: the output is given as -o FILE";
  }
  return text + "\nRun with --help for more information.\n";
}

} // namespace

std::variant<Invocation, int> parseCommandLine(int argc, char **argv) {
  Options options;
  CLI::App app("Compiles neural networks into Vulkan kernels, and runs them.",
               "graphc");
  app.footer(kExamples)->require_subcommand(0, 1);
  app.set_version_flag("--version", "graphc " GRAPHC_VERSION);
  app.get_formatter()->column_width(38);
  addCompile(app, options);
  addRun(app, options);
  addBench(app, options);
  addCompare(app, options);
  addJsonFlag(
      addModelCommand(app, options, "inspect",
                      "Show a model's inputs, outputs, kernels and memory",
                      kInspectExamples),
      options);
  addJsonFlag(*app.add_subcommand("devices", "List the Vulkan devices")
                   ->footer(kDevicesExamples),
              options);
  addCache(app, options);
  app.failure_message(describeFailure);

  try {
    if (argc > 1)
      checkCommand(argv[1]);
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) {
      llvm::errs() << app.help();
      return kWrongUsage;
    }
    std::string command = app.get_subcommands().front()->get_name();
    checkUsage(command, options);
    return Invocation{kCommands.at(command), std::move(options)};
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
}

} // namespace graphc::cli

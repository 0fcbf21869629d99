// optimizer.hpp, checkpoint.hpp and trainer.hpp. A function that changes a
// state returns it here, and the package copies it back.
#include "graphc/read.hpp"
#include "graphc/trainer.hpp"
#include "lib/python/State.h"

namespace graphc::python {

GRAPHC_CONVERSION(Optimizer, "graphc._optimizers.Optimizer");

namespace {

using Tensors = std::vector<Tensor>;

template <typename T>
T field(const Argument &argument, nb::handle object, const char *name) {
  nb::object value = object.attr(name);
  Signature signature{argument.signature.function, {name}};
  return Convert<T>::from({value, signature, 0, {}});
}

Optimizer::Rule ruleOf(const Argument &argument, nb::handle rule) {
  auto number = [&](const char *name) {
    return field<double>(argument, rule, name);
  };
  auto is = [&](const char *type) {
    return nb::isinstance(rule, fromPackage("graphc._optimizers", type));
  };
  if (is("Sgd"))
    return Sgd{number("momentum"), number("weight_decay"),
               field<bool>(argument, rule, "nesterov")};
  Adam adam{number("beta1"), number("beta2"), number("epsilon"),
            number("weight_decay")};
  if (is("AdamW"))
    return AdamW{adam.beta1, adam.beta2, adam.epsilon, adam.weightDecay};
  return adam;
}

Objective objectiveOf(Callback function) {
  return [=](Layers layers, Tensors batch) {
    return function.call<Tensors>(std::move(layers), std::move(batch));
  };
}

void defineOptimizers(nb::module_ &module) {
  define(module, "_trains", &Method<&Optimizer::trains>::call, "",
         "optimizer"_a, "name"_a);
  define(module, "_scaled", &Method<&Optimizer::scaled>::call, "",
         "optimizer"_a, "state"_a, "loss"_a);
  define(
      module, "_start",
      +[](Optimizer optimizer, TrainingState state) {
        optimizer.start(state);
        return state;
      },
      "", "optimizer"_a, "state"_a);
  define(
      module, "_update",
      +[](Optimizer optimizer, TrainingState state, NamedTensors gradients,
          Tensor rate) {
        optimizer.update(state, std::move(gradients), std::move(rate));
        return state;
      },
      "", "optimizer"_a, "state"_a, "gradients"_a, "rate"_a);
  define(
      module, "_change_rows",
      +[](TrainingState state, std::string name, Tensor operand, bool appends) {
        (appends ? appendRows : keepRows)(state, name, std::move(operand));
        return state;
      },
      "", "state"_a, "name"_a, "operand"_a, "appends"_a);
}

struct Rates {
  Schedule schedule;
};

template <auto Make, typename... Parameters>
Rates makeRates(Parameters... parameters) {
  return {Make(parameters...)};
}

void defineSchedules(nb::module_ module) {
  nb::class_<Rates>(module, "Schedule", "The learning rate for each step.")
      .def(
          "__call__",
          [](const Rates &self, int64_t step) { return self.schedule(step); },
          "step"_a, "The rate for a step, counted from 0.");
  define(module, "linear",
         &makeRates<schedules::linear, double, int64_t, double>,
         "A straight line from `first` to `last`, where it stays.", "first"_a,
         "steps"_a, "last"_a = 0.0);
  define(module, "cosine",
         &makeRates<schedules::cosine, double, int64_t, double>,
         "Half a cosine from `first` to `last`, where it stays.", "first"_a,
         "steps"_a, "last"_a = 0.0);
  define(module, "exponential",
         &makeRates<schedules::exponential, double, double, int64_t>,
         "Multiplies the rate by `factor` after each `steps`.", "first"_a,
         "factor"_a, "steps"_a = 1);
  define(
      module, "warm_up",
      +[](int64_t steps, Callback then) {
        return Rates{schedules::warmUp(
            steps, [=](int64_t step) { return then.call<double>(step); })};
      },
      "Rises in equal parts to the first rate of `then`, which follows.",
      "steps"_a, "then"_a);
}

void defineFiles(nb::module_ &module) {
  define(
      module, "_load_safetensors",
      +[](Path path) {
        auto [arrays, metadata] = loadSafetensors(path);
        return std::pair(std::move(arrays), std::move(metadata));
      },
      "", "path"_a);
  define(
      module, "_save_safetensors",
      +[](Path path, std::map<std::string, Array> arrays, NamedTensors tensors,
          Metadata metadata) {
        Tensors listed;
        for (const auto &[name, tensor] : tensors)
          listed.push_back(tensor);
        auto name = tensors.begin();
        for (const Array &array : read(listed))
          arrays[name++->first] = array;
        saveSafetensors(path, {std::move(arrays), std::move(metadata)});
      },
      "", "path"_a, "arrays"_a, "tensors"_a, "metadata"_a);
  define(
      module, "_save_checkpoint",
      +[](Path path, TrainingState state, int64_t steps, Metadata metadata) {
        saveCheckpoint(path, {std::move(state), steps, std::move(metadata)});
      },
      "", "path"_a, "state"_a, "steps"_a, "metadata"_a);
  define(
      module, "_load_checkpoint",
      +[](Path path, Device device) {
        auto [state, steps, metadata] = loadCheckpoint(path, device);
        return std::pair(std::move(state), std::pair(steps, metadata));
      },
      "", "path"_a, "device"_a.none());
  define(
      module, "_load_weights",
      +[](Path path, TrainingState state, bool allowMissing) {
        auto missing = loadWeights(path, state, allowMissing);
        return std::pair(std::move(state), std::move(missing));
      },
      "", "path"_a, "state"_a, "allow_missing"_a);
}

NamedTensors &partOf(Trainer &trainer, const std::string &name) {
  NamedTensors *found = nullptr;
  trainer.state().visit([&](const char *own, NamedTensors &part) {
    found = name == own ? &part : found;
  });
  if (!found)
    throw nb::key_error(name.c_str());
  return *found;
}

/// The package lets one thread at a time call these.
void defineTrainer(nb::module_ &module) {
  using Text = const std::string &;
  nb::class_<Trainer> type(module, "_Trainer");
  type.def_prop_ro("steps", &Trainer::steps)
      .def("names",
           [](Trainer &self, Text part) {
             std::vector<std::string> names;
             for (const auto &[name, tensor] : partOf(self, part))
               names.push_back(name);
             return names;
           })
      .def("get",
           [](Trainer &self, Text part, Text name) {
             const NamedTensors &tensors = partOf(self, part);
             auto found = tensors.find(name);
             if (found == tensors.end())
               throw nb::key_error(name.c_str());
             return found->second;
           })
      .def("set", [](Trainer &self, Text part, Text name,
                     Tensor value) { partOf(self, part)[name] = value; })
      .def("remove", [](Trainer &self, Text part, Text name) {
        if (!partOf(self, part).erase(name))
          throw nb::key_error(name.c_str());
      });
  define(
      module, "_make_trainer",
      +[](Callback objective, TrainingState state, Optimizer optimizer,
          DType precision) {
        return Trainer(objectiveOf(objective), std::move(state), optimizer,
                       precision);
      },
      "", "objective"_a, "state"_a, "optimizer"_a, "precision"_a);
  define(
      type, "step",
      +[](Trainer *self, Tensors batch, double rate) {
        return self->step(std::move(batch), rate);
      },
      "", "batch"_a, "rate"_a);
  define(
      type, "evaluate",
      +[](Trainer *self, Tensors batch) {
        return self->evaluate(std::move(batch));
      },
      "", "batch"_a);
  define(
      type, "save",
      +[](Trainer *self, Path path, Metadata metadata) {
        self->save(path, std::move(metadata));
      },
      "", "path"_a, "metadata"_a);
  define(
      type, "load", +[](Trainer *self, Path path) { return self->load(path); },
      "", "path"_a);
  define(
      module, "_initialize",
      +[](Callback objective, Tensors batch, uint64_t seed) {
        return initialize(objectiveOf(objective), std::move(batch), seed);
      },
      "", "objective"_a, "batch"_a, "seed"_a);
}

} // namespace

TrainingState Convert<TrainingState>::from(const Argument &argument) {
  if (!nb::isinstance(argument.value,
                      fromPackage("graphc._state", "TrainingState")))
    argument.refuse("a TrainingState");
  TrainingState state;
  state.visit([&](const char *name, NamedTensors &part) {
    part = field<NamedTensors>(argument, argument.value, name);
  });
  return state;
}

Optimizer Convert<Optimizer>::from(const Argument &argument) {
  using Limit = std::optional<double>;
  nb::handle given = argument.value;
  if (!nb::isinstance(given, fromPackage("graphc._optimizers", "Optimizer")))
    argument.refuse("an Optimizer, such as Optimizer(Adam())");
  OptimizerOptions options{field<Limit>(argument, given, "clip_norm"),
                           field<Limit>(argument, given, "clip_value")};
  for (nb::handle group : given.attr("groups"))
    options.groups.push_back({field<std::string>(argument, group, "pattern"),
                              field<double>(argument, group, "rate"),
                              field<Limit>(argument, group, "weight_decay")});
  if (nb::object scaling = given.attr("loss_scaling"); !scaling.is_none())
    options.lossScaling = {field<double>(argument, scaling, "initial"),
                           field<double>(argument, scaling, "growth"),
                           field<double>(argument, scaling, "backoff"),
                           field<int32_t>(argument, scaling, "interval")};
  return {ruleOf(argument, given.attr("rule")), std::move(options)};
}

void defineTraining(nb::module_ &module) {
  defineOptimizers(module);
  defineSchedules(module.def_submodule("_schedules"));
  defineFiles(module);
  defineTrainer(module);
}

} // namespace graphc::python

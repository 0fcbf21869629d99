// graphc.TrainingState, a dataclass of four mappings, to and from C++'s.
#pragma once

#include "graphc/training_state.hpp"
#include "lib/python/Binding.h"

#include <nanobind/stl/map.h>

namespace graphc::python {
GRAPHC_CONVERSION(TrainingState, "graphc._state.TrainingState");
} // namespace graphc::python

template <>
struct nanobind::detail::type_caster<graphc::TrainingState> {
  NB_TYPE_CASTER(graphc::TrainingState,
                 const_name("graphc._state.TrainingState"))

  static handle from_cpp(graphc::TrainingState state, rv_policy,
                         cleanup_list *) noexcept {
    try {
      return graphc::python::callPackage(
                 "graphc._state", "TrainingState", std::move(state.parameters),
                 std::move(state.buffers), std::move(state.optimizer),
                 std::move(state.random))
          .release();
    } catch (python_error &error) {
      error.restore();
      return {};
    }
  }
};

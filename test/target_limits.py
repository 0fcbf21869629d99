"""Checks a module against a target, from the file's bytes and the specifications alone.

`flatc` reads the module, so nothing here relies on what the compiler says of its own kernels.
"""

import itertools
import json
import operator
import os
import struct
import tempfile
from array import array
from pathlib import Path

from harness import NEW_STACK, ROOT, graphc, save_model, sh

FULL = os.environ.get("GRAPHC_TEST_FULL") == "true"
TARGETS = {file.stem: json.loads(file.read_text()) for file in sorted(ROOT.glob("targets/*.json"))}
PORTABLE = {"max_workgroup_size": 128, "shared_memory_bytes": 16384, "max_grid_width": 65535}
PUSH_CONSTANT_BYTES = 128

# The fields of a target that each SPIR-V capability needs.
CAPABILITIES = {
    1: [],  # Shader
    9: ["float16"],
    10: ["float64"],
    11: ["int64"],
    22: ["storage16"],  # Int16
    39: ["storage8"],  # Int8
    61: ["subgroup_size"],  # GroupNonUniform
    65: ["subgroup_size"],  # GroupNonUniformShuffle
    4433: ["storage16"],
    4448: ["storage8"],
    4467: ["float16"],  # RoundingModeRTE
    5345: ["matrix_m"],  # VulkanMemoryModel
    5347: [],  # PhysicalStorageBufferAddresses
    6022: ["matrix_m", "float16", "subgroup_size"],  # CooperativeMatrixKHR
}

EXT_INST, EXECUTION_MODE, CAPABILITY, CONSTANT, FUNCTION, VARIABLE = 12, 16, 17, 43, 54, 59
INT, FLOAT, VECTOR, ARRAY, STRUCT, POINTER, MATRIX = 21, 22, 23, 28, 30, 32, 4456
LOAD, STORE, ACCESS, DECORATE, MEMBER_DECORATE, EXTRACT = 61, 62, 65, 71, 72, 81
SIGNED_REMAINDERS, OR, BARRIER, SHUFFLE = (138, 139), 197, 224, 346
LOOP, SELECTION, LABEL, CONDITIONAL, OTHER_FLOW = 246, 247, 248, 250, (56, 249, 253)
MATRIX_LOAD, MATRIX_STORE, MATRIX_PRODUCT = 4457, 4458, 4459
LOCAL_SIZE, BUILT_IN, OFFSET = 17, 11, 35
SHARED_CLASS, FUNCTION_CLASS, PUSHED_CLASS, WORKGROUP_SCOPE = 4, 7, 9, 2

# Who is sure to agree on a value, or to reach an instruction together.
WORKGROUP, SUBGROUP, NOBODY = range(3)
# LocalInvocationId, SubgroupId and SubgroupLocalInvocationId.
BUILT_INS = {27: NOBODY, 40: SUBGROUP, 41: NOBODY}


def read_module(path):
    """The description in a `.gcm` file, as its schema names things."""
    data = Path(path).read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.bin").write_bytes(data[40 : 40 + struct.unpack_from("<Q", data, 24)[0]])
        flags = ["--json", "--raw-binary", "--strict-json", "--defaults-json"]
        sh("flatc", *flags, ROOT / "runtime/Module.fbs", "--", "m.bin", folder=folder)
        return json.loads(Path(folder, "m.json").read_text())


def evaluate(expression, symbols):
    operators = [operator.add, operator.mul, operator.floordiv, operator.mod, min, max]
    stack = []
    for step in expression["steps"]:
        if step["op"] < 2:
            stack.append(symbols[step["operand"]] if step["op"] else step["operand"])
        else:
            stack[-2:] = [operators[step["op"] - 2](*stack[-2:])]
    return stack[0]


class Shader:
    def __init__(self, words):
        instructions, at = [], 5
        while at < len(words):
            instructions.append((words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]))
            at += words[at] >> 16
        start = [op for op, _ in instructions].index(FUNCTION)
        self.globals, self.body = instructions[:start], instructions[start + 1 :]
        kinds = (INT, FLOAT, VECTOR, ARRAY, STRUCT, POINTER)
        self.types = {x[0]: (op, *x[1:]) for op, x in self.globals if op in kinds}
        self.constants = {x[1]: x[2] for x in self.all(CONSTANT)}

    def all(self, wanted):
        return [operands for op, operands in self.globals if op == wanted]

    def size(self, type_id):
        op, first, *rest = self.types[type_id]
        if op == STRUCT:
            offsets = {x[1]: x[3] for x in self.all(MEMBER_DECORATE) if x[::2] == [type_id, OFFSET]}
            return max(offsets[i] + self.size(member) for i, member in enumerate([first, *rest]))
        if op in (VECTOR, ARRAY):
            return self.size(first) * (rest[0] if op == VECTOR else self.constants[rest[0]])
        return 8 if op == POINTER else first // 8

    def bytes_in(self, storage):
        return sum(self.size(self.types[x[0]][2]) for x in self.all(VARIABLE) if x[2] == storage)

    def check_cooperation(self, subgroup_size):
        """Barriers, shuffles and matrices need all of their scope, and matrices one pointer."""
        levels = {x[0]: BUILT_INS.get(x[2], 0) for x in self.all(DECORATE) if x[1] == BUILT_IN}
        before = None
        while levels != before:
            before = dict(levels)
            self._propagate(levels, subgroup_size)

    def _propagate(self, levels, subgroup_size):
        branches, variables, types, shuffles, mixed = [(None, WORKGROUP)], {}, {}, {}, {}
        merge = None

        def level(*ids):
            return max((levels.get(x, WORKGROUP) for x in ids), default=WORKGROUP)

        for op, x in self.body:
            control = branches[-1][1]
            if op in (SHUFFLE, MATRIX_LOAD, MATRIX_STORE, MATRIX_PRODUCT):
                assert control <= SUBGROUP, "only some lanes reach a subgroup operation"
            if op in (MATRIX_LOAD, MATRIX_STORE):
                pointer, stride = (x[2], x[4]) if op == MATRIX_LOAD else (x[0], x[3])
                assert level(pointer) <= SUBGROUP, "lanes disagree on where a matrix is"
                assert self.size(self.types[types[pointer]][2]) == 16, "a matrix is not aligned"
                assert self.constants[stride] > 0 or op == MATRIX_LOAD
            if op in (LOOP, SELECTION):
                merge = x[0]
            elif op == CONDITIONAL:
                branches.append((merge, max(control, level(x[0]))))
            elif op == LABEL:
                del branches[len(branches) - (x[0] == branches[-1][0]) :]
            elif op == BARRIER:
                scope = WORKGROUP if self.constants[x[0]] == WORKGROUP_SCOPE else SUBGROUP
                assert control <= scope, "only some invocations reach a barrier"
            elif op == STORE:
                if variable := variables.get(x[0]):
                    levels[variable] = max(control, level(variable, *x[:2]))
            elif op == VARIABLE:
                variables[x[1]] = x[1]
            elif op not in (*OTHER_FLOW, MATRIX_STORE):
                result, types[x[1]] = x[1], x[0]
                # The others end with literals, or start with them.
                ids = x[2:3] if op in (LOAD, EXTRACT) else x[4:] if op == EXT_INST else x[2:]
                levels[result] = NOBODY if op in (MATRIX_LOAD, MATRIX_PRODUCT) else level(*ids)
                if op == ACCESS and x[2] in variables:
                    variables[result] = variables[x[2]]
                if op == SHUFFLE:
                    shuffles[result] = (x[3], self.constants[x[4]])
                    assert shuffles[result][1] < subgroup_size
                # Lanes agree on a value once it has been merged over every bit of their ids.
                if op == OR and shuffles.get(x[3], (None,))[0] == x[2]:
                    mixed[result] = mixed.get(x[2], 0) | shuffles[x[3]][1]
                    if mixed[result] == subgroup_size - 1:
                        levels[result] = SUBGROUP


def check_kernel(kernel, target):
    shader = Shader(kernel["spirv"])
    for (capability,) in shader.all(CAPABILITY):
        for field in CAPABILITIES[capability]:
            assert target.get(field), f"capability {capability} needs {field}"
        assert kernel["subgroup_size"] or "subgroup_size" not in CAPABILITIES[capability]
    (size,) = (x[2:] for x in shader.all(EXECUTION_MODE) if x[1] == LOCAL_SIZE)
    assert size == [kernel["workgroup_size"], 1, 1]
    assert size[0] <= target["max_workgroup_size"], "the workgroup is too large"
    if kernel["subgroup_size"]:
        assert kernel["subgroup_size"] == target["subgroup_size"]
        assert size[0] % kernel["subgroup_size"] == 0
    assert shader.bytes_in(SHARED_CLASS) <= target["shared_memory_bytes"], "too much shared memory"
    assert shader.bytes_in(PUSHED_CLASS) <= PUSH_CONSTANT_BYTES
    for _, _, _, *operands in shader.all(MATRIX):
        rows, columns, use = (shader.constants[x] for x in operands)
        m, n, k = (target[f"matrix_{axis}"] for axis in "mnk")
        assert (rows, columns) == [(m, k), (k, n), (m, n)][use], "a matrix has another shape"
    # Vulkan leaves them undefined for negative operands.
    assert not any(op in SIGNED_REMAINDERS for op, _ in shader.body)
    shader.check_cooperation(kernel["subgroup_size"])
    return shader.bytes_in(PUSHED_CLASS)


def validate(kernel, validated):
    """Runs spirv-val, unless the same code is among the `validated`."""
    code = array("I", kernel["spirv"]).tobytes()
    if code in validated:
        return
    validated.add(code)
    # Debian's predates cooperative matrices.
    if NEW_STACK or not Shader(kernel["spirv"]).all(MATRIX):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(code)
            validator = f"{NEW_STACK}/bin/spirv-val" if NEW_STACK else "spirv-val"
            sh(validator, "--target-env", "vulkan1.2", file.name)


def check_model(model, folder, *flags, targets):
    """Compiles `model` for the contents of some target files, and checks and gives the module."""
    for index, target in enumerate(targets):
        (folder / f"{index}.json").write_text(json.dumps(target))
        flags += ("--target", folder / f"{index}.json")
    graphc("compile", save_model(model, folder), "-o", folder / "checked.gcm", *flags)
    return check_module(folder / "checked.gcm", targets)


def modelled_gpus(sample):
    """The project's targets with GRAPHC_TEST_FULL, and otherwise the one named `sample`."""
    return [*TARGETS.values()] if FULL else [TARGETS[sample]]


def check_module(path, targets):
    """`targets` are the contents of the target files, in the order of the module's plans."""
    module, validated = read_module(path), set()
    ranges = [{s["lo"], (s["lo"] + s["hi"]) // 2, s["hi"]} for s in module["symbols"]]
    for plan, target in zip(module["plans"], targets, strict=True):
        target, pushed = PORTABLE | target, []
        for kernel in plan["kernels"]:
            try:
                pushed.append(check_kernel(kernel, target))
                validate(kernel, validated)
            except AssertionError as error:
                error.add_note(f"in {kernel['name']} for {target}")
                raise
        limits = [target["max_grid_width"], 65535, 65535]
        for dispatch in plan["dispatches"]:
            given = sum(4 if p["kind"] == 5 else 8 for p in dispatch["pushed"])
            assert given == pushed[dispatch["kernel"]]
            for symbols in itertools.product(*ranges):
                grid = [evaluate(axis, symbols) for axis in dispatch["grid"]]
                assert all(map(operator.le, grid, limits)), f"the grid {grid} is too large"
    return module

"""Prints each public name of the Python package, with the parameters of functions."""

import ast
import enum
import inspect

import graphc
import graphc.backend

# Their constructors take what only the package has.
NOT_CONSTRUCTED = {"Future", "Jitted", "Kernel", "OrtValue", "Picture", "BackendRep"}
# Python and dataclasses add these.
IMPLIED = {
    "annotations",
    "dict",
    "doc",
    "module",
    "slots",
    "weakref",
    "init",
    "new",
    "class_getitem",
}
IMPLIED |= {"dataclass_fields", "dataclass_params", "match_args", "getnewargs", "nb_signature"}
IMPLIED |= {"getstate", "setstate", "setattr", "delattr", "orig_bases", "parameters", "replace"}
IMPLIED |= {"firstlineno", "static_attributes", "abstractmethods", "qualname", "repr"}


def signatures(function):
    """Without annotations, which may be refined."""
    if not hasattr(function, "__nb_signature__"):
        signature = inspect.signature(function)
        bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        yield str(inspect.Signature(bare))
        return
    for text, _, defaults in function.__nb_signature__:
        for index, value in reversed(list(enumerate(defaults or ()))):
            text = text.replace(f"\\{index}", repr(value))
        arguments = ast.parse(text + ": ...").body[0].args
        for argument in ast.walk(arguments):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        yield f"({ast.unparse(arguments)})"


def describe(path, value):
    if inspect.isclass(value) and issubclass(value, enum.Enum):
        yield from (f"{path}.{member.name} = {member.value}" for member in value)
    elif inspect.isclass(value):
        yield from describe_class(path, value)
    elif callable(value):
        yield from (path + signature for signature in signatures(value))
    else:
        yield path


def describe_class(path, kind):
    yield path
    own = {}
    for base in reversed(kind.__mro__[:-1]):
        if base.__module__.startswith("graphc"):
            own |= vars(base) | getattr(base, "__dataclass_fields__", {})
        elif base.__module__ == "builtins":
            yield f"{path} is a {base.__name__}"
    if hasattr(kind, "_fields"):
        # A tuple is unpacked, so it cannot grow.
        yield f"{path} unpacks to {' '.join(kind._fields)}"
    if kind.__name__ not in NOT_CONSTRUCTED:
        for maker in {"__new__" if hasattr(kind, "_fields") else "__init__"} & own.keys():
            yield from describe(f"{path}.{maker}", getattr(kind, maker))
    for name in own:
        if name[0] != "_" or (name.endswith("__") and name[2:-2] not in IMPLIED):
            yield from describe(f"{path}.{name}", getattr(kind, name, None))


for module in (graphc, graphc.random, graphc.schedules, graphc.backend):
    for name, value in vars(module).items():
        owner = getattr(value, "__module__", None) or ""
        is_imported = module is graphc.backend and not owner.startswith(("graphc.b", "onnx.b"))
        if name[0] != "_" and not is_imported:
            print(*describe(f"{module.__name__}.{name}", value), sep="\n")

"""What programs are written against, as lines of text. A later version has them all."""

import contextlib
import functools
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from harness import BUILD, PORTABLE, ROOT, graphc, onnx_model, save_model, sh

HERE = Path(__file__).parent
LIBRARIES = "libgraphc-runtime.so", "libgraphc.so"


def python(script, *arguments):
    """Runs a script with the build's package."""
    variables = {"PYTHONPATH": str(BUILD / "python"), **PORTABLE.environment}
    variables["GRAPHC_CACHE_DIR"] = os.environ.get("GRAPHC_CACHE_DIR", str(BUILD / "test/cache"))
    return sh(sys.executable, script, *arguments, **variables)


def python_names():
    return set(python(HERE / "python_names.py").splitlines())


def accepts_the_same(old, new):
    """Whether each call that fits the signature `old` means the same to `new`."""

    def parts(line):
        name, _, parameters = line.removesuffix(")").partition("(")
        listed = [p for p in parameters.split(", ") if p not in ("", "/")]
        end = next((i for i, p in enumerate(listed) if p[0] == "*"), len(listed))
        return name, listed[:end], [p for p in listed if p != "*"]

    def same(before, after):
        return before in (after, after.partition("=")[0])

    (name, positional, every), (new_name, new_positional, new_every) = parts(old), parts(new)
    added = [p for p in new_every if not any(same(before, p) for before in every)]
    return (
        name == new_name
        and len(positional) <= len(new_positional)
        and all(map(same, positional, new_positional))
        and all(any(same(before, p) for p in new_every) for before in every)
        and all("=" in p or p[0] == "*" for p in added)
    )


@functools.cache
def _syntax_trees(language):
    headers = ["runtime.h", "compiler.h"] if language == "c" else ["graphc.hpp"]
    flags = [] if language == "c" else ["-std=c++17", "-Xclang", "-ast-dump-filter=graphc"]
    flags += [word for header in headers for word in ("-include", f"graphc/{header}")]
    flags += ["-fsyntax-only", "-Xclang", "-ast-dump=json", "-x", language, os.devnull]
    text = sh("clang-22", "-I", ROOT / "include", *flags)
    return json.loads("[" + text.replace("\n}\n{", "\n},{") + "]")


def _children(node, *kinds):
    return [child for child in node.get("inner", ()) if child.get("kind") in kinds]


def _type(node):
    return re.sub(r"\b(std|graphc)::", "", node["type"]["qualType"])


def _value(node):
    return node.get("value") or next(filter(None, map(_value, node.get("inner", ()))), None)


def _declarations(node, scope=""):
    """Functions, enumerators, aliases and fields that a program may name."""
    kind, name = node.get("kind", ""), node.get("name", "")
    if node.get("isImplicit") or node.get("explicitlyDeleted") or name == "detail":
        return
    if kind in ("FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXConversionDecl"):
        defaults = sum("init" in parameter for parameter in _children(node, "ParmVarDecl"))
        yield f"{scope}{name}: {_type(node)}" + f", {defaults} optional" * bool(defaults)
    elif kind in ("TypedefDecl", "TypeAliasDecl", "VarDecl"):
        yield f"{scope}{name}: {_type(node)}"
    elif kind in ("FunctionTemplateDecl", "ClassTemplateDecl"):
        # The others are its instances.
        pattern = [c for c in node["inner"] if not c["kind"].endswith("ParmDecl")][0]
        yield from _declarations(pattern, scope)
    elif kind == "EnumDecl":
        value, scope = -1, scope + f"{name}::" * ("scopedEnumTag" in node)
        for member in _children(node, "EnumConstantDecl"):
            value = int(_value(member) or value + 1)
            yield f"{scope}{member['name']} = {value}"
    elif kind in ("TranslationUnitDecl", "NamespaceDecl", "RecordDecl", "CXXRecordDecl"):
        yield from _members(node, scope + f"{name}::" * bool(name))


def _members(node, scope):
    is_public, fields = node.get("tagUsed") != "class", _children(node, "FieldDecl")
    yield from (f"{scope[:-2]} is a {_type(base)}" for base in node.get("bases", ()))
    for child in node.get("inner", ()):
        if child["kind"] == "AccessSpecDecl":
            is_public = child["access"] == "public"
        elif is_public and child["kind"] == "FieldDecl":
            yield f"{scope}{child['name']}: field {fields.index(child)}, {_type(child)}"
        elif is_public:
            yield from _declarations(child, scope)
    # A C struct that starts with its size may grow.
    if node["kind"] == "RecordDecl" and fields and fields[0]["name"] != "size":
        yield f"{scope[:-2]} has {len(fields)} fields"


def c_declarations():
    (tree,) = _syntax_trees("c")
    return {line for line in _declarations(tree) if line.lower().startswith("graphc")}


def cpp_declarations():
    return {line for tree in _syntax_trees("c++") for line in _declarations(tree)}


def _layouts(node, scope=""):
    name = scope + node.get("name", "")
    if fields := _children(node, "FieldDecl"):
        yield f"{name} holds {'; '.join(map(_type, fields))}"
    for child in _children(node, "NamespaceDecl", "CXXRecordDecl"):
        yield from _layouts(child, name + "::")


def soname(library):
    return re.search(r"\(SONAME\).*\[(.*)\]", sh("readelf", "-d", BUILD / "lib" / library))[1]


def symbols():
    """What a binary needs of each library: its symbols, and the layouts of C++ types."""
    lines = set()
    for library in LIBRARIES:
        listed = sh("nm", "-D", "--defined-only", BUILD / "lib" / library)
        # Other weak symbols are inline functions, which depend on the optimiser.
        found = re.findall(r" (?:T|[VD](?= _ZTI)) (\w+)", listed)
        if library == "libgraphc.so":
            found += [line for tree in _syntax_trees("c++") for line in _layouts(tree)]
        name = soname(library)
        lines |= {f"{name} {line}" for line in found}
    return lines


def _fields(value, path):
    if isinstance(value, dict):
        # The keys of a config are its emitter's own.
        for key, item in value.items() if not path.endswith(".config") else ():
            yield from _fields(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, f"{path}[]")
    elif value is not None:
        yield f"{path}: {({bool: 'bool', str: 'string'}).get(type(value), 'number')}"


QUICK = "--warm-up", "0", "--duration", "0"
SUM = onnx_model("(float[n, 9] x) => (float[n, 1] y) { [sum] y = ReduceL1 <axes = [1]> (x) }", 13)


def records():
    """An example of each kind of JSON that the command writes, left in the current folder too."""
    folder = Path.cwd()

    def command(*arguments, **variables):
        variables["GRAPHC_CACHE_DIR"] = str(folder / "cache")
        return graphc(*arguments, device=PORTABLE, environment=variables)

    bench = "bench", save_model(SUM, folder).name, "--dim", "n=1..4", "--json", "--profile", *QUICK
    log, paths = folder / "log", {}
    for name in ("bench", "tuned", "compare", "inspect", "devices", "trace", "tuning"):
        paths[name] = folder / f"{name}.json"
    paths["bench"].write_text(command(*bench, "--trace", paths["trace"]))
    paths["tuned"].write_text(command(*bench, "--tune", GRAPHC_TUNE_LOG=str(log)))
    paths["compare"].write_text(graphc("compare", paths["bench"], paths.pop("tuned"), "--json"))
    paths["devices"].write_text(command("devices", "--json"))
    command("cache", "--export", paths["tuning"])
    waiting = onnx_model("(float[n, 2] x) => (int64[2, ?] y) { [find] y = NonZero(x) }")
    paths["inspect"].write_text(
        command("inspect", save_model(waiting, folder), "--dim", "n=1..4", "--json")
    )
    found = {name: json.loads(path.read_text()) for name, path in paths.items()}
    return found | {"tune log": list(map(json.loads, log.read_text().splitlines()))}


def json_fields():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = records()
    return {line for name, value in found.items() for line in _fields(value, name)}


def flags():
    commands = re.findall(r"^  ([a-z]+)  ", graphc("--help").partition("Subcommands:")[2], re.M)
    lines = set()
    for words in [[], *([command] for command in commands)]:
        options = graphc(*words, "--help").partition("Options:")[2]
        for names, value, text in re.findall(r"^  (-\S+)(?: (?!\w+:\s)(\S+))?(.*)", options, re.M):
            # The choices stand in place of the value, or else are the whole description.
            listed = re.fullmatch(r" +((\w+, )+\w+ or \w+)", text)
            named = re.split(r"\||, | or ", listed[1] if listed else value)
            choices = [word for word in named if re.fullmatch("[a-z0-9]+", word)]
            for name in names.split(","):
                for choice in choices or ["VALUE" if value else ""]:
                    lines.add(" ".join(["graphc", *words, name, choice]).strip())
    return lines


SURFACES = {
    "c": c_declarations,
    "cpp": cpp_declarations,
    "symbols": symbols,
    "python": python_names,
    "flags": flags,
    "json": json_fields,
}

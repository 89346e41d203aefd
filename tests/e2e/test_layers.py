import re

from support.user import ROOT

SOURCE = ROOT / "src"
# What libraries that are loaded into other people's processes will be made of.
WITHOUT_LIBRARIES = {"base", "launch", "elf", "catalog", "pyenv", "host", "plan", "doctor", "capi"}
WITHOUT_LIBRARIES |= {"seal", "prefix", "pin"}
HEADER_ONLY = {"dep::fmt", "dep::toml", "dep::json", "dep::cli11", "dep::xxhash"}


def declared():
    text = (SOURCE / "CMakeLists.txt").read_text()
    found = re.findall(r"^curig_module\((\w+)(?: USES ([\w ]+?))?(?: LINKS (.*))?\)$", text, re.M)
    allowed, links = {}, {}
    for name, uses, libraries in found:
        allowed[name] = {name}.union(*(allowed[used] for used in uses.split()))
        links[name] = {library for library in libraries.split() if library.startswith("dep::")}
    return allowed, links


def test_a_module_includes_only_what_it_may_use():
    allowed, _ = declared()
    assert set(allowed) == {path.name for path in SOURCE.iterdir() if path.is_dir()}
    for path in [*SOURCE.glob("*/**/*.cc"), *SOURCE.glob("*/*.h")]:
        included = set(re.findall(r'#include "([^/"]+)', path.read_text()))
        assert included <= allowed[path.relative_to(SOURCE).parts[0]], path


def test_the_lowest_layers_link_no_library():
    _, links = declared()
    assert all(links[name] <= HEADER_ONLY for name in WITHOUT_LIBRARIES)


def test_only_the_command_prints_or_exits():
    forbidden = re.compile(r"std::(cout|cerr|exit)|\b(_?exit|f?printf|f?puts|fwrite)\(")
    for path in [*SOURCE.glob("*/*.[ch]*"), *SOURCE.glob("*/rules/*.cc")]:
        assert path.parent.name == "cli" or not forbidden.search(path.read_text()), path


def test_no_two_modules_define_one_type():
    """They share a namespace, so the linker would silently keep one's inline functions."""
    pattern = re.compile(r"^(?:struct|class|enum class) (\w+) [{:]", re.M)
    names = [name for path in SOURCE.glob("*/*.h") for name in pattern.findall(path.read_text())]
    assert len(names) > 50 and {name for name in names if names.count(name) > 1} == set()


def holders(pattern, *modules):
    paths = [path for module in modules or ["*"] for path in SOURCE.glob(f"{module}/**/*.[ch]*")]
    assert paths
    return {str(path.relative_to(SOURCE)) for path in paths if re.search(pattern, code_of(path))}


def code_of(path):
    return re.sub(r"//.*", "", path.read_text())


def test_only_cli_knows_the_command_line():
    types = r"\b(CLI|Terminal|Syntax|Subcommand|CommonOptions|Invocation|Typed)\b"
    assert {path.split("/")[0] for path in holders(types)} == {"cli"}


def test_cli_only_parses_calls_and_renders():
    work = r"\b(Survey|Fetcher|Prefix|Guard|File|Replacement|read_file|list_folder|make_folders)\b"
    assert holders(work, "cli") == set()


def test_only_the_store_knows_its_paths():
    assert holders(r'"v1["/]') == {"base/store_paths.cc"}


def test_no_use_case_deletes_or_replaces_a_path_by_itself():
    verbs = "remove_tree|discard_tree|rename_path|unlink|rmdir|rename|remove|remove_all|Replacement"
    assert (
        holders(rf"\b({verbs})\(|O_TRUNC|O_WRONLY", "app", "cli", "doctor", "plan", "pin") == set()
    )

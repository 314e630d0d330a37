"""The names of user functions, and the places where their symbols are kept."""
import os
import re
import shutil
from pathlib import Path

from harness import PTOOL, ROOT, case, equal, ptool, refused, run, workload
from harness.debug_files import add_mini_debug_info, address_of, build_id, debuginfod, need, split

SPELLINGS = workload("spellings")


def listed(binary, function, *prefix):
    said = run(*prefix, PTOOL, "list", f"{binary}:{function}").stdout
    return [line.removeprefix(f"{binary}:") for line in said.splitlines()]


def gdb_lines(program):
    need("gdb")
    return run("gdb", "-nx", "-batch", "-ex", "info functions", program).stdout


def by_nm(*options):
    found = re.findall(r"^(\w+) [tTW] (.*)", run("nm", *options, SPELLINGS).stdout, re.M)
    return [pair for pair in found if pair[1] != "data_start"]


def by_gdb_without_dwarf():
    run("strip", "--strip-debug", "-o", "plain", SPELLINGS)
    return re.findall(r"^0x(\w+) +(.*)", gdb_lines("plain"), re.M)


PRINTERS = {"nm": by_nm, "nm_demangled": lambda: by_nm("-C"), "gdb": by_gdb_without_dwarf}


@case(each=PRINTERS)
def test_each_printed_name_means_the_function_at_its_address(printer):
    pairs = PRINTERS[printer]()
    assert len(pairs) > 20 and any("constprop" in name for _, name in pairs), pairs
    for address, name in pairs:
        found = listed(SPELLINGS, name)
        if "cold" in name:
            assert found in (["main"], ["cloned_c"], ["shop::cloned(int, int, int)"],
                             ["shop::label(int)"]), (name, found)
        else:
            # An address keeps its symbol's suffix and tag, and a name stands for the function.
            there, = listed(SPELLINGS, f"0x{address}")
            equal(found, [re.sub(r"\[abi:\w+\]| \[clone.*|\.constprop.*|@plt", "", there)])


def test_gdbs_declarations():
    lines = re.findall(r"^\d+:\t(.*)", gdb_lines(SPELLINGS), re.M)
    found = {name for line in lines for name in listed(SPELLINGS, line)}
    equal(len(found), len(set(lines)))
    assert {"plain_c", "loop__run", "cloned_c", "shop::buy(int)", "shop::label(int)",
            "(anonymous namespace)::nameless()", "shop::basket::count() const",
            "int* shop::pick<int, 3ul>(int*)", "shop::basket::~basket()"} <= found, found
    refused("list", f"{SPELLINGS}:int shop::buy(long);", says=["no function"])
    # A star that starts a name is a wildcard still.
    equal(listed(SPELLINGS, "*buy(int)"), ["shop::buy(int)"])


def test_gdbs_names_from_dwarf():
    need("gfortran")
    run("gfortran", "-g", "-o", "physics", ROOT / "tests/symbols/physics.f90")
    lines = re.findall(r"^\d+:\t(.*)", gdb_lines("physics"), re.M)
    found = {name for line in lines for name in listed("./physics", line)}
    equal(len(found), len(lines))
    assert {"__physics_MOD_step", "outside_", "MAIN__", "main"} <= found, found
    equal(listed("./physics", "physics::step"), ["__physics_MOD_step"])


def test_versions():
    Path("versions.c").write_text('__attribute__((symver("f@OLD"))) int f1(void) { return 1; }\n'
                                  '__attribute__((symver("f@@NEW"))) int f2(void) { return 2; }\n')
    Path("versions.map").write_text("OLD { local: f1; f2; }; NEW {} OLD;")
    run("gcc", "-shared", "-s", "-Wl,--version-script=versions.map", "-o", "v.so", "versions.c")
    names = re.findall(r" T (f@.*)", run("nm", "-D", "v.so").stdout)
    equal(sorted(names), ["f@@NEW", "f@OLD"])
    for name in names:
        equal(listed("./v.so", name), ["f"])
    refused("list", "./v.so:f@OTHER", says=["did you mean f?"])


def test_addresses_in_a_stripped_binary():
    run("strip", "-o", "bare", SPELLINGS)
    start = address_of(SPELLINGS, "plain_c")
    equal(listed("./bare", f"0X{start:016X}"), [hex(start)])
    refused("list", f"./bare:{start + 1:#x}", says=["within a function", hex(start)])
    refused("list", "./bare:0x555555555130", says=["no code at", "nm or objdump"])
    refused("list", f"./bare:{address_of(SPELLINGS, 'bare_label'):#x}", says=["unwind tables"])
    for wrong in "0x", "0x12g", "0x" + "1" * 17:
        refused("list", f"./bare:{wrong}", says=["is no address"])


def test_what_is_not_code_is_named_as_the_reason():
    split(SPELLINGS, "bare", "bare.debug")
    refused("list", "./bare.debug:main", says=["is a debug file", "name the program"])
    refused("list", f"{SPELLINGS}:table_of_numbers", says=["is a variable"])


def test_mini_debug_info():
    split(SPELLINGS, "bare", "bare.debug")
    refused("list", "./bare:plain_c", says=["stripped"])
    add_mini_debug_info("bare", "bare.debug", "plain_c", "small")
    equal(listed("./small", "*"), ["plain_c"])
    Path("mini.xz").write_bytes(Path("mini.xz").read_bytes()[:-40])
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "bare", "damaged")
    refused("list", "./damaged:plain_c", says=["stripped"])


def test_dwarf_that_dwz_has_shared():
    need("gfortran", "dwz")
    for name in "one", "two":
        run("gfortran", "-g", "-o", name, ROOT / "tests/symbols/physics.f90")
    run("dwz", "-m", "common.debug", "one", "two")
    split("one", "bare", "bare.debug", link=True)
    equal(listed("./bare", "physics::step"), ["__physics_MOD_step"])
    # Opening this would block.
    os.remove("common.debug")
    os.mkfifo("common.debug")
    refused("list", "./bare:physics::step", says=["no function"])


def test_debuginfod():
    split(SPELLINGS, "bare", "served/bare.debug")
    identity = build_id("bare")
    with debuginfod("served") as served:
        served.wait_for("debuginfo", identity)
        equal(listed("./bare", "plain_c", *served.client()), ["plain_c"])
        equal(os.listdir(f"cache/{identity}").count("debuginfo"), 1)
        equal(run(*served.client("quiet"), PTOOL, "list", "./bare:plain_c").stderr, "")

        # Neither an exported name nor the libraries beside a misspelt one are worth a request.
        run("gcc", "-shared", "-s", "-o", "library.so", ROOT / "tests/symbols/library.c")
        exported = re.search(r" T (\w+)", run("nm", "-D", "library.so").stdout)[1]
        equal(listed("./library.so", exported, *served.client("unused")), [exported])
        assert not os.path.exists("unused")
        run(*served.client("typo"), PTOOL, "list", "./bare:plain_cc", status=125)
        equal([name for name in os.listdir("typo") if len(name) == len(identity)], [identity])

        served.stop()
        equal(listed("./bare", "plain_c", *served.client()), ["plain_c"])
        said = run(*served.client("empty"), PTOOL, "list", "./bare:plain_c", status=125)
        assert "check DEBUGINFOD_URLS" in said.stderr and "stripped" in said.stderr, said.stderr

    shutil.copytree("cache", Path.home() / ".debuginfod_client_cache")
    done = ptool("list", "./bare:plain_c", status=125, env={**os.environ, "LD_DEBUG": "files"})
    assert "libdebuginfod" not in done.stderr and "stripped" in done.stderr

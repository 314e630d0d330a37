"""How "ptool list BINARY:GLOB" finds binaries and functions, which needs no root."""
import os
import shutil
from pathlib import Path

from harness import BUILD, case, equal, ptool, refused, run, workload

LIBRARY = BUILD / "tests" / "symbols" / "plain.so"
THROWS = workload("user_throws")


def listed(binary, pattern, **options):
    lines = ptool("list", f"{binary}:{pattern}", **options).stdout.splitlines()
    return [line.removeprefix(f"{binary}:") for line in lines]


def test_cxx_names():
    both = ["shop::buy(char const*)", "shop::buy(int)"]
    equal(listed(THROWS, "shop::buy"), both)
    equal(listed(THROWS, "shop::b*"), both)
    equal(listed(THROWS, "shop::buy( char const * )"), both[:1])
    equal(listed(THROWS, "_ZN4shop3buyEi"), both[1:])
    equal(listed(THROWS, "shop::label"), ["shop::label(char)"])
    equal(len(listed(THROWS, "shop::weigh")), 2)
    equal(listed(THROWS, "shop::weigh<int>"), ["int shop::weigh<int>(int)"])
    everything = listed(THROWS, "shop::*")
    for name in everything:
        equal(listed(THROWS, name), [name])
    refused("list", f"{THROWS}:haggle", says=["did you mean shop::haggle?"])
    refused("list", f"{THROWS}:shop::buy(long)", says=["shop::buy(int)"])


def test_names_for_a_library():
    for name in ("libc", "libc.so.6", "libc.so"):
        equal(listed(name, "malloc"), ["malloc"])
    equal(listed("libc", "realpath"), ["realpath"])
    os.mkdir("a:b")
    shutil.copy(LIBRARY, "libmine.so.1")
    shutil.copy(LIBRARY, "a:b/x")
    equal(listed("a:b/x", "usual_name"), ["usual_name"])
    equal(listed("libmine", "*name", env={"LD_LIBRARY_PATH": os.getcwd()}), ["usual_name"])
    refused("list", "libmine:usual_name", says=["libmine", "give its path"])


def test_origin_is_where_a_library_was_found_and_not_where_its_link_leads():
    def link(path, *options):
        run("cc", "-shared", "-nostdlib", "-o", path, "-xc", "/dev/null", "-Llib",
            "-Wl,--no-as-needed", *options)
    os.mkdir("lib"), os.mkdir("store")
    shutil.copy(LIBRARY, "lib/libinner.so")
    link("store/libouter.so", "-linner", "-Wl,-rpath,$ORIGIN")
    os.symlink("../store/libouter.so", "lib/libouter.so")
    link("app", "-louter", "-Wl,-rpath,$ORIGIN/lib")
    refused("list", "./app:usual_name", says=["did you mean libinner.so:usual_name?"])


@case(each=["build id", "checksum"])
def test_a_separate_debug_file_gives_back_the_symbols(matched_by):
    without = ["--remove-section=.note.gnu.build-id"] * (matched_by == "checksum")
    run("objcopy", "--only-keep-debug", LIBRARY, "mine.debug")
    run("objcopy", "--strip-all", *without, "--add-gnu-debuglink=mine.debug", LIBRARY, "mine.so")
    equal(listed("./mine.so", "local_helper"), ["local_helper"])
    shutil.copy(THROWS, "mine.debug")
    refused("list", "./mine.so:local_helper", says=["stripped", "debug symbols"])
    equal(listed("./mine.so", "usual_name"), ["usual_name"])


def test_refusals():
    Path("script").write_text("#!/bin/sh\n")
    refused("list", "./script:main", says=["not an ELF file"])
    refused("list", "./absent:main", says=["./absent", "No such file"])
    refused("list", f"{LIBRARY.with_name('i386.so')}:usual_name", says=["x86-64"])
    refused("list", "libc:", says=["BINARY:FUNCTION"])
    refused("list", "libc:mallco", says=["did you mean malloc?"])
    refused("list", "libc:malloc@@GLIBC_1.9", says=["did you mean malloc?"])
    refused("list", f"{THROWS}:malloc", says=["did you mean libc.so.6:malloc?"])
    refused("list", "vfs_[", says=["'vfs_['", "[a-z]"])
    refused("list", "", says=["empty", "vfs_read"])

"""make install, uninstall and deb. scripts/check-install runs what they produce in a guest."""
import os
import re
import shutil
from pathlib import Path

from harness import BUILD, ROOT, Skip, equal, run

PAGES = {path.stem for path in (ROOT / "Documentation").glob("*.scd")}


def make(*arguments, **options):
    """With the program as it was built, whatever flags that took, and a build folder of our own."""
    if not shutil.which("scdoc"):
        raise Skip("scdoc is not installed")
    build = Path("build").resolve()
    build.mkdir(exist_ok=True)
    shutil.copy(BUILD / "ptool", build)
    return run("make", "-s", "-C", ROOT, f"MAKE=make -o {build}/ptool", "-o", build / "ptool",
               f"O={build}", *arguments, env={"PATH": os.environ["PATH"]}, **options)


def files(folder):
    return {str(path.relative_to(folder)): path.stat().st_mode & 0o777
            for path in Path(folder).rglob("*") if path.is_file()}


def test_install_and_uninstall():
    where = f"DESTDIR={Path.cwd()}/a root", "prefix=/opt/p"
    make("install", *where, umask=0o077)
    found = files("a root/opt/p")
    equal(found.pop("bin/ptool"), 0o755)
    equal(set(found.values()), {0o644})
    assert set(found) >= {"share/bash-completion/completions/ptool", "share/doc/ptool/LICENSE",
                          "share/zsh/site-functions/_ptool", "share/man/man1/ptool.1",
                          *(f"share/man/man{page[-1]}/{page}" for page in PAGES)}, found
    assert run("a root/opt/p/bin/ptool", "--version").stdout.startswith("ptool ")
    make("uninstall", *where)
    equal(files("a root"), {})


def test_bpf_builds_with_clang_as_cc():
    if not shutil.which("clang"):
        raise Skip("clang is not installed")
    build = Path("build").resolve()
    run("make", "-s", "-C", ROOT, "CC=clang", f"O={build}", build / "bpf_skel/lookup.skel.h",
        env={"PATH": os.environ["PATH"]})


def test_missing_scdoc_is_named():
    assert "package scdoc" in make("man", "SCDOC=not-there", status=2).stderr


def test_deb_names_each_library():
    if not shutil.which("dpkg-shlibdeps"):
        raise Skip("dpkg-dev is not installed")
    package = make("deb", umask=0o077).stdout.splitlines()[-1]
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", BUILD / "ptool").stdout)
    loaded = set(re.findall(r"\blib\w+\.so\.\d+", run("strings", BUILD / "ptool").stdout))
    [debuginfod] = [name for name in loaded if "debuginfod" in name]
    [capstone] = [name for name in loaded if "capstone" in name]
    for field, libraries in ("Depends", [*needed, capstone]), ("Recommends", [debuginfod]):
        names = re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "-f", package, field).stdout)
        provided = run("dpkg-query", "-L", *names).stdout
        for library in libraries:
            assert f"/{library}\n" in provided, f"{library} is in none of {names}"
    entries = [line.split() for line in run("dpkg-deb", "-c", package).stdout.splitlines()]
    equal({(mode, owner) for mode, owner, *_ in entries},
          {(mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")})
    assert {entry[-1] for entry in entries} >= {
        "./usr/bin/ptool", "./usr/share/zsh/vendor-completions/_ptool",
        "./usr/share/bash-completion/completions/ptool", "./usr/share/doc/ptool/copyright",
        *(f"./usr/share/man/man{page[-1]}/{page}.gz" for page in PAGES)}
    source = run("dpkg-deb", "-f", package, "Built-Using").stdout.strip()
    assert re.fullmatch(r"libiberty \(= \S+\)", source), source
    run("dpkg-deb", "-x", package, "unpacked")
    assert source in Path("unpacked/usr/share/doc/ptool/copyright").read_text()

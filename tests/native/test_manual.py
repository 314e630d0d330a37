"""Holds the manual pages to --help, in both directions."""
import re

from harness import ROOT, equal, ptool

FOLDER = ROOT / "Documentation"
ALSO_IN = {"profile": ["ptool-profile-prog"]}
OPTION = r"-\w\b|--[\w-]+"


def subcommands():
    return set(re.findall(r"^  (\w+) ", ptool("--help").stdout, re.M)) - {"help"}


def options_of(heading):
    """{(short or "", long, whether it takes a value)} of "-x, --one=ARG, --other"."""
    found, short = set(), ""
    for name, value in re.findall(rf"(?:^|, )({OPTION})(\[?=)?", heading):
        if name.startswith("--"):
            found.add((short, name, bool(value)))
        short = "" if name.startswith("--") else name
    return found


def in_help(subcommand):
    headings = re.findall(r"^(?:  (?=-\w,)| {6}(?=--))((?:\S+, )*\S+)",
                          ptool(subcommand, "--help").stdout, re.M)
    assert headings
    return set().union(*map(options_of, headings))


def in_page(name):
    """An entry is a line of nothing but options, above an indented one."""
    text = (FOLDER / f"{name}.1.scd").read_text()
    headings = re.findall(r"^(\*-.*)\n\t", text, re.M)
    return set().union(*(options_of(re.sub(r"[*_\\]", "", heading)) for heading in headings))


def test_each_subcommand_has_a_page_that_the_overview_names():
    names = {f"ptool-{name}" for name in subcommands()}.union(*ALSO_IN.values())
    equal({path.name.removesuffix(".1.scd") for path in FOLDER.glob("ptool-*.1.scd")}, names)
    equal(set(re.findall(r"\*(ptool-[\w-]+)\*\(1\)", (FOLDER / "ptool.1.scd").read_text())), names)
    for path in FOLDER.glob("*.scd"):
        unknown = set(re.findall(r"\*(ptool-[\w-]+)\*\(1\)", path.read_text())) - names
        assert not unknown, f"{path.name} refers to {unknown}"


def test_pages_and_help_list_the_same_options():
    shared, used, faults = in_page("ptool"), set(), []
    for subcommand in sorted(subcommands()):
        offered = in_help(subcommand)
        own = set().union(*map(in_page, [f"ptool-{subcommand}", *ALSO_IN.get(subcommand, [])]))
        faults += [f"{subcommand}: no entry for {one}" for one in offered - own - shared]
        faults += [f"{subcommand}: --help lacks {one}" for one in own - offered]
        used |= offered
    faults += [f"ptool.1: no subcommand has {one}" for one in shared - used]
    assert not faults, "\n".join(faults)


def test_each_recipe_has_a_case() -> None:
    sections = (FOLDER / "recipes.md").read_text().split("\n## ")
    cases = (ROOT / "tests" / "guest" / "test_recipes.py").read_text()
    equal([text.partition("\n")[0] for text in sections if "\n$ " in text],
          re.findall(r'follow\("(.*)"\)', cases))


def test_the_readmes_commands_are_recipes() -> None:
    shown = re.findall(r"^\$ .*\n", (ROOT / "README.md").read_text(), re.M)
    recipes = (FOLDER / "recipes.md").read_text()
    assert shown and all(command in recipes for command in shown), shown


def test_links_lead_to_a_page_and_a_heading() -> None:
    for page in [ROOT / "README.md", *FOLDER.glob("*.md")]:
        prose = re.sub(r"`[^`\n]*`", "", page.read_text())
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", words).replace(" ", "-") for words in headings]
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"

"""The manual's links lead somewhere, its index is whole, and it covers every option."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = sorted(
    [
        ROOT / "README.md",
        *(
            page
            for folder in ("bench", "docs", "examples")
            for page in (ROOT / folder).rglob("*.md")
        ),
    ]
)
OPTION = r"(?<![\w-])--?[a-z][a-z0-9-]*"


def prose(text):
    """`text` without its blocks of code, in which `#` and `[...](...)` mean other things."""
    text = re.sub(r"^ *```.*?^ *```", "", text, flags=re.MULTILINE | re.DOTALL)
    return re.sub(r"\n\n(?: {4}.*\n)+", "\n\n", text)


def anchors(text):
    """The anchors that GitHub gives to the headings of `text`."""
    seen = Counter()
    found = set()
    for heading in re.findall(r"^#+ +(.*)", prose(text), flags=re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading).strip().lower()
        name = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        found.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return found


def links(page):
    """Yield each relative link of `page` as it is written, with its file and its anchor."""
    text = re.sub(r"`[^`\n]*`", "", prose(page.read_text(encoding="utf-8")))
    for link in re.findall(r"\]\(([^)\s]+)[^)]*\)", text):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    def leads_somewhere(target, anchor):
        if anchor and target.suffix == ".md" and target.exists():
            return anchor in anchors(target.read_text(encoding="utf-8"))
        return target.exists()

    return [link for link, target, anchor in links(page) if not leads_somewhere(target, anchor)]


def test_broken_links_are_told_from_sound_ones(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# `FILE.cu`, twice\n## Same\n## Same\n```sh\n# comment\nf[0](x)\n```\n\n    g[0](y)\n\n"
        "[a](#filecu-twice) [b](page.md#same-1) [c](https://example.org/x.md) `h[0](z)`\n"
        "[d](#comment) [e](page.md#same-2) ![`f`](gone.png) [over\ntwo lines](gone.md#same)\n"
    )
    assert broken_links(page) == ["#comment", "page.md#same-2", "gone.png", "gone.md#same"]


def test_every_link_leads_somewhere():
    broken = [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in broken_links(page)]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {index, *(target for _, target, _ in links(index))}
    missing = [str(page.relative_to(ROOT)) for page in PAGES if page not in listed]
    assert not missing, f"docs/README.md lacks {missing}"


def test_the_pages_that_code_names_exist():
    suffixes = {".cpp", ".cu", ".cuh", ".h", ".py", ".toml"}
    missing = [
        f"{source.relative_to(ROOT)}: {name}"
        for folder in ("bench", "examples", "gpus", "include", "python", "scripts", "src")
        for source in (ROOT / folder).rglob("*")
        if source.suffix in suffixes
        for name in re.findall(r"\bdocs/[a-z/-]+\.md", source.read_text(encoding="utf-8"))
        if not (ROOT / name).exists()
    ]
    assert not missing, "\n".join(missing)


@pytest.fixture
def commands(warpwise):
    names = re.findall(r"^  warpwise ([a-z]+)", warpwise("--help").stdout, flags=re.MULTILINE)
    assert "run" in names
    return names


def test_every_command_is_in_the_manual(commands):
    text = (DOCS / "commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `warpwise ([a-z]+)", text, flags=re.MULTILINE)) == set(commands)


def test_every_option_is_in_its_command_s_section(warpwise, commands):
    text = (DOCS / "commands.md").read_text(encoding="utf-8")
    head, *parts = re.split(r"^## (.*)\n", text, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    missing, checked = [], set()
    for command in set(commands) - {"nvcc"}:  # Its help is mostly nvcc's own.
        usage = warpwise(command, "--help").stdout
        # A line starts with an option's names and values. A wider gap leads to its description.
        names = re.findall(r"^ {2,12}(-\S+(?:(?: |(?<=,) +)\S+)*)", usage, flags=re.MULTILINE)
        assert any("--help" in name for name in names), f"cannot read the help of {command}"
        options = set(re.findall(OPTION, " ".join(names))) - {"-h", "--help"}
        row = re.findall(rf"^\| `warpwise {command}\b.*", head, flags=re.MULTILINE)
        described = re.findall(OPTION, " ".join([*row, sections.get(command, "")]))
        missing += [f"{command} {option}" for option in options - set(described)]
        checked |= options
    assert {"--gpu", "-o", "--output", "--fail-above"} <= checked
    assert not missing, f"docs/commands.md lacks {sorted(missing)}"

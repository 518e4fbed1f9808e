"""Refuses what only a shell would act on, in a string of words that no shell will see."""

import glob
import re

from warpwise.sweep.document import Node

_WORD = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s'"\\])+""", re.DOTALL)
_QUOTED = re.compile(r"""\\.|'[^']*'|("(?:\\.|[^"\\])*")""", re.DOTALL)
_EXPANSION = re.compile(r"\$\{\w+\}|\$[A-Za-z_]\w*|\$[({]|`")
_OPERATOR = re.compile(r"&?>|[<|;&]")
_CURES = {
    "<": 'For standard input, set stdin = "FILE"',
    ">": "Each run's output is kept, in its stdout.txt and stderr.txt",
}
_SCRIPT = "For several commands, make the program a script"


def refuse_shell_syntax(node: Node) -> None:
    for word in _WORD.findall(node.expect(str)):
        if found := _habit(word, node):
            raise node.error(
                f"{node.name} has {found[0]}, but no shell reads it. {found[1]}. To pass the text "
                "itself, put it in single quotes, or give a list of words"
            )


def _habit(word: str, node: Node) -> tuple[str, str] | None:
    """The syntax, and what to do in its place."""
    # Double quotes hide operators from a shell, and not expansions.
    expanded = _QUOTED.sub(lambda part: re.sub(r"\\.", " ", part[1] or " "), word)
    if found := _EXPANSION.search(expanded):
        name = found[0].strip("$({}`")
        return found[0], f"For a variable of [vars], write {{{name}}}" if name else _SCRIPT
    # In an option, such as -DT=pair<int>, they are text.
    if word.startswith("-"):
        return None
    bare = _QUOTED.sub(" ", word)
    if found := _OPERATOR.search(bare):
        return found[0], _CURES.get(found[0][-1], _SCRIPT)
    is_pattern = node.name.endswith("args") and bare == word and re.search(r"[*?]", word)
    if is_pattern and glob.glob(word, root_dir=node.file.parent):  # noqa: PTH207
        return f"the pattern {word}", "Name the files, or vary them with [vars]"
    return None

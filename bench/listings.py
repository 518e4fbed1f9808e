"""Reads nvdisasm's listing and `warpwise lower --json` into one form, and finds their loops."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

# Each class with its opcodes. "lsu" is what passes through that unit and reaches no memory.
_OPCODES = {
    "fp32": "FADD FMUL FFMA FADD32I FMUL32I FFMA32I",
    "fp64": "DADD DMUL DFMA DSETP",
    "fp16": "HADD2 HMUL2 HFMA2 HSET2 HSETP2 HMNMX2",
    "alu": "IADD3 LOP3 PLOP3 SHF LEA ISETP FSETP FSET SEL FSEL MOV PRMT IMNMX VIMNMX VIMNMX3 "
    "VIADDMNMX FMNMX IABS I2FP F2FP F2IP I2IP SGXT BMSK P2R R2P CS2R VOTE VABSDIFF VABSDIFF4 "
    "S2R S2UR",
    "imad": "IMAD IDP VIADD",
    "sfu": "MUFU I2F F2I F2F I2I FRND POPC FLO BREV FCHK MATCH REDUX",
    "shared": "LDS STS ATOMS LDSM",
    "global": "LDG STG ATOMG RED REDG LD ST ATOM LDGSTS",
    "local": "LDL STL",
    "const": "LDC",
    "lsu": "SHFL MEMBAR CCTL",
    "control": "BRA BRX JMP EXIT RET CALL BAR BSSY BSYNC BREAK WARPSYNC YIELD NANOSLEEP BPT",
    "other": "",  # The uniform datapath, and whatever else takes only an issue slot.
}
CLASSES = tuple(_OPCODES)
_CLASS_OF = {opcode: name for name, opcodes in _OPCODES.items() for opcode in opcodes.split()}
_OUR_CLASSES = {"generic": "global", "param": "const"}

_SECTION = re.compile(r"\s*\.section\s+\.text\.([^,]+),")
_LINE = re.compile(r'\s*//## File ".*ptx_txt.*", line (\d+)')
_LABEL = re.compile(r"([.$\w]+):\s*$")
_INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(@!?\w+\s+)?([A-Z0-9_.a-z]+)\s*(.*?)\s*;")


@dataclass
class Operation:
    """One machine instruction, or one of ours, which stands for any number."""

    counts: Counter[str]
    ptx_line: int
    targets: list[int] = field(default_factory=list)
    falls_through: bool = True


Listing = list[Operation]


def read_lowered(text: str) -> tuple[int, dict[str, Listing]]:
    """The architecture, and the kernels by mangled name."""
    document = json.loads(text)
    kernels: dict[str, Listing] = {}
    for kernel in document["kernels"]:
        listing = kernels[kernel["name"]] = []
        for op in kernel["operations"]:
            counts = Counter({_OUR_CLASSES.get(op["class"], op["class"]): op["in_class"]})
            counts["other"] += op["operations"] - op["in_class"]
            listing.append(Operation(counts, op["ptx_line"], op["targets"], op["falls_through"]))
    return document["architecture"], kernels


@dataclass(frozen=True)
class _Instruction:
    guarded: bool
    mnemonic: str
    operands: str
    ptx_line: int

    @property
    def opcode(self) -> str:
        return self.mnemonic.split(".")[0]

    @property
    def class_name(self) -> str:
        if self.opcode == "HFMA2" and "-RZ, RZ" in self.operands:
            return "other"  # A move, sent down an idle pipe.
        return _CLASS_OF.get(self.opcode, "other")


def read_machine_code(text: str) -> dict[str, Listing]:
    """The functions in the output of `nvdisasm -c -gp`, by mangled name."""
    sections: dict[str, tuple[list[_Instruction], dict[str, int]]] = {}
    code: list[_Instruction] = []
    labels: dict[str, int] = {}
    ptx_line = 0
    for line in text.splitlines():
        if found := _INSTRUCTION.match(line):
            code.append(_Instruction(bool(found[1]), found[2], found[3], ptx_line))
        elif found := _LINE.match(line):
            ptx_line = int(found[1])
        elif found := _LABEL.match(line):
            labels[found[1]] = len(code)
        elif found := _SECTION.match(line):
            code, labels = sections[found[1]] = ([], {})
    return {name: _link(*section) for name, section in sections.items()}


def _link(code: Sequence[_Instruction], labels: dict[str, int]) -> Listing:
    listing = []
    for instruction in code:
        op = Operation(Counter({instruction.class_name: 1}), instruction.ptx_line)
        # BRA.DIV leads to code for a warp that has split where it should not have.
        if instruction.opcode in ("BRA", "BRX") and ".DIV" not in instruction.mnemonic:
            op.targets = [labels[name] for name in re.findall(r"\.L_\w+", instruction.operands)]
            conditional = instruction.guarded or re.match(r"[!~]?U?[PR]", instruction.operands)
            op.falls_through = instruction.opcode == "BRA" and bool(conditional)
        elif instruction.opcode in ("EXIT", "RET"):
            op.falls_through = instruction.guarded
        listing.append(op)
    _bypass_slow_paths(code, listing, set(labels.values()))
    return listing


def _bypass_slow_paths(code: Sequence[_Instruction], listing: Listing, starts: set[int]) -> None:
    """Takes each branch round a call of ptxas's routines for unusual divisions and roots."""
    branch = None
    for index, instruction in enumerate(code):
        if index in starts:
            branch = None
        if listing[index].targets and listing[index].falls_through:
            branch = listing[index]
        elif branch and instruction.opcode == "CALL" and "__cuda_sm" in instruction.operands:
            branch.falls_through = False


def _successors(listing: Listing, index: int) -> list[int]:
    op = listing[index]
    return op.targets + ([index + 1] if op.falls_through and index + 1 < len(listing) else [])


def _closure(starts: Iterable[int], edges: dict[int, list[int]]) -> set[int]:
    found = set(starts)
    work = list(found)
    while work:
        new = set(edges.get(work.pop(), [])) - found
        found |= new
        work += new
    return found


def reachable(listing: Listing) -> list[int]:
    """What the kernel itself can run: not padding, slow paths or the functions that it calls."""
    return sorted(_closure([0], {i: _successors(listing, i) for i in range(len(listing))}))


def loops(listing: Listing) -> list[frozenset[int]]:
    """The operations of each loop."""
    live = reachable(listing)
    predecessors: dict[int, list[int]] = {}
    for index in live:
        for successor in _successors(listing, index):
            predecessors.setdefault(successor, []).append(index)
    found = []
    for header in live:
        latches = [index for index in predecessors.get(header, []) if index >= header]
        if latches:
            body = _closure(latches, predecessors | {header: []})
            if min(body) == header:  # Otherwise the jump only returns from code set out of line.
                found.append(frozenset(body))
    return found


def innermost(bodies: Sequence[frozenset[int]]) -> list[frozenset[int]]:
    return [body for body in bodies if not any(other < body for other in bodies)]

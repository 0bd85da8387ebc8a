"""Shows wide pointers in gdb as a locale or an array, and an offset.

Debug information does not tell a wide pointer from a plain one, but its top 16 bits do.
"""

from __future__ import annotations

import struct

import gdb

# These repeat toolchain/abi.
TABLE = "__pgas_table_of_abi_version_3"
OFFSET_BITS = 48
SEGMENTS = 1 << 16
MAPPING = struct.Struct("<4Q")
ARRAY_START = 1 << (OFFSET_BITS - 1)


def read_table(index: int, layout: struct.Struct) -> tuple[int, ...]:
    table = int(gdb.parse_and_eval(f"*(unsigned long *)&{TABLE}"))
    return layout.unpack(
        bytes(gdb.selected_inferior().read_memory(table + index * MAPPING.size, layout.size))
    )


def locales() -> int:
    """The word after the last mapping."""
    return read_table(SEGMENTS, struct.Struct("<Q"))[0]


def is_wide(pointer: int) -> bool:
    return 0 < pointer >> OFFSET_BITS < SEGMENTS - 1


def plain_address(pointer: int) -> int | None:
    begin, end, delta, _ = read_table(pointer >> OFFSET_BITS, MAPPING)
    return (pointer + delta) % (1 << 64) if begin <= pointer < end else None


def describe(pointer: int) -> str:
    segment, offset = divmod(pointer, 1 << OFFSET_BITS)
    if segment <= locales():
        place = f"locale {segment - 1} + {offset:#x}"
    else:
        distance = offset - ARRAY_START
        place = f"array {segment - locales()} {'-' if distance < 0 else '+'} {abs(distance)} bytes"
    address = plain_address(pointer)
    return f"<{place}>" if address is None else f"<{place}, here at {address:#x}>"


class Printer:
    def __init__(self, text: str) -> None:
        self.text = text

    def to_string(self) -> str:
        return self.text


def find_printer(value: gdb.Value) -> Printer | None:
    if value.type.strip_typedefs().code != gdb.TYPE_CODE_PTR:
        return None
    try:
        return Printer(describe(int(value))) if is_wide(int(value)) else None
    except gdb.error:
        # The value is optimised out, or the program has no PGAS runtime.
        return None


class Local(gdb.Function):
    """$pgas_local(p): a plain pointer for a wide one that points into this node, as in `print *$pgas_local(p)`."""

    def __init__(self) -> None:
        super().__init__("pgas_local")

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        if len(arguments) != 1:
            raise gdb.GdbError("$pgas_local takes one pointer")
        pointer = int(arguments[0])
        address = plain_address(pointer) if is_wide(pointer) else pointer
        if address is None:
            raise gdb.GdbError(f"{describe(pointer)} is not mapped on this node")
        return gdb.Value(address).cast(arguments[0].type)


gdb.pretty_printers.append(find_printer)
Local()

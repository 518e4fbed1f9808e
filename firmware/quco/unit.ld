/* The QuCo unit's memories, as in src/quco/memory_map.h. */

MEMORY {
  ROM (rx) : ORIGIN = 0x10000, LENGTH = 8K
  DATA (rw) : ORIGIN = 0x20000, LENGTH = 2K
}

ENTRY(_start)

SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.*) } > ROM
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) . = ALIGN(4); } > ROM
  .init_array : { KEEP(*(.init_array .init_array.*)) } > ROM

  /* The stack has what the variables leave. It is below them, so that an overflow leaves the buffer
     and faults before it does harm. */
  .stack (NOLOAD) : {
    KEEP(*(.stack))
    . += LENGTH(DATA) - MIN(LENGTH(DATA), SIZEOF(.data) + SIZEOF(.bss));
    __stack_top = .;
  } > DATA
  .data : ALIGN(16) { *(.data .data.* .sdata .sdata.*) . = ALIGN(16); } > DATA AT > ROM
  .bss (NOLOAD) : ALIGN(16) { *(.bss .bss.* .sbss .sbss.* COMMON) . = ALIGN(16); } > DATA

  /DISCARD/ : { *(.eh_frame .comment) }
}

__data_start = ADDR(.data);
__data_end = ADDR(.data) + SIZEOF(.data);
__data_in_rom = LOADADDR(.data);

ASSERT(SIZEOF(.init_array) == 0, "the firmware runs no constructors: give variables constant values")

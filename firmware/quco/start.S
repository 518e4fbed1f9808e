// The unit starts here for each launch. a0, a1 and a2 are already quco_main's arguments.

  .section .text.start, "ax"
  .globl _start
  .type _start, @function
_start:
  la sp, __stack_top
  la t0, initialised
  lw t1, 0(t0)
  bnez t1, configure

  // The first launch finds the data buffer all zeros.
  sw t0, 0(t0)
  la t0, __data_in_rom
  la t1, __data_start
  la t2, __data_end
copy:
  beq t1, t2, configure
  lw t3, 0(t0)
  sw t3, 0(t1)
  addi t0, t0, 4
  addi t1, t1, 4
  j copy

configure:
  call quco_main
  ecall
  .size _start, . - _start

  .section .stack, "aw", @nobits  // unit.ld gives it its size.

  .bss
  .balign 4
initialised:
  .zero 4

// Assembly that ends in a fault, with words of its message; or that takes so many cycles.

FAULT(".word 0", "an illegal instruction (0x00000000)")
FAULT(".word 0x00003003", "an illegal instruction")    // ld
FAULT(".word 0x02001013", "an illegal instruction")    // slli by 32
FAULT(".word 0x40004033", "an illegal instruction")    // xnor
FAULT(".word 0x00002063", "an illegal instruction")    // A branch with no condition.
FAULT(".word 0x1000202f", "an illegal instruction")    // lr.w
FAULT(".word 0x30200073", "an illegal instruction")    // mret
FAULT(".word 0x00010001", "a compressed instruction")  // c.nop
FAULT(".word 0x02000053", "double or another precision")  // fadd.d
FAULT(".word 0x00003007", "double or another precision")  // fld
FAULT("fsrmi 5; fadd.s ft0, ft0, ft0", "a bad rounding mode")
FAULT("csrr t0, mstatus", "an unknown control register")
FAULT("csrw instret, t0", "a read-only control register")
FAULT("ebreak", "a trap")
FAULT("unimp", "a trap")
FAULT("lw t0, 0(zero)", "a load at 0x0, where the unit has no memory")
FAULT("li t0, 0x20800; sb t0, 0(t0)", "a store at 0x20800, where the unit has no memory")
FAULT("li t0, 0x30100; lb t0, 0(t0)", "a load at 0x30100, where the unit has no memory")
FAULT("li t0, 0x207fe; lw t0, 0(t0)", "a misaligned load of 4 bytes at 0x207fe")
FAULT("li t0, 0x20001; sh t0, 0(t0)", "a misaligned store of 2 bytes at 0x20001")
FAULT("li t0, 0x10000; sw t0, 0(t0)", "a store to the ROM at 0x10000")
FAULT("li t0, 0x30004; sw t0, 0(t0)", "a store to the read-only table at 0x30004")
FAULT("li t0, 0x40000; sw t0, 0(t0)", "a store to the read-only request at 0x40000")
FAULT("li t0, 0x20000; jr t0", "it ran out of the ROM, to 0x20000")
FAULT("li t0, 0x10002; jr t0", "a misaligned jump to 0x10002")
FAULT("1: addi sp, sp, -48; sw ra, 44(sp); jal 1b", "a stack overflow")
FAULT("1: j 1b", "it has not ended after 2000000 cycles")

TIMED("addi t0, t0, 1; addi t0, t0, 1; addi t0, t0, 1", 3)
TIMED("lw t0, 0(sp); addi t1, t1, 1", 2)
TIMED("lw t0, 0(sp); addi t1, t0, 1", 3)
TIMED("bnez zero, 1f; 1:", 1)
TIMED("beqz zero, 1f; 1:", 3)
TIMED("j 1f; 1:", 2)
TIMED("mul t0, t0, t0; mul t1, t1, t1", 2)
TIMED("mul t0, t0, t0; addi t0, t0, 1", 4)
TIMED("div t0, t0, t0; addi t1, t1, 1", 34)
TIMED("fadd.s ft0, ft0, ft0; fadd.s ft1, ft1, ft1", 2)
TIMED("fadd.s ft0, ft0, ft0; fmadd.s ft1, ft1, ft1, ft0", 4)
TIMED("fsqrt.s ft0, ft0; addi t1, t1, 1", 17)

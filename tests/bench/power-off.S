/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The least that a riscv64 `virt` machine can run. */
#define TEST_DEVICE 0x100000
#define PASS 0x5555

	.globl _start
_start:
	li t0, TEST_DEVICE
	li t1, PASS
	sw t1, (t0)
1:	wfi
	j 1b

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hart, and the board that the device tree describes. */
#ifndef FIRMWARE_MACHINE_H
#define FIRMWARE_MACHINE_H

#include "backplane/program.h"
#include "platform.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, to) (((value) + (to)-1) / (to) * (to))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define container_of(pointer, type, member) \
	((type *)((char *)(pointer)-offsetof(type, member)))

#define KIB 1024UL
#define MIB (1024 * KIB)

/* Where other nodes put a program. The heap begins at PROGRAM_END. */
#define PROGRAM_INBOX 0x80080000UL

#define csr_write(csr, value) \
	asm volatile("csrw " #csr ", %0" : : "r"((uint64_t)(value)))
#define csr_read(csr, variable) asm volatile("csrr %0, " #csr : "=r"(variable))

extern const void *machine_tree;

void machine_init(const void *tree);

/* The first such node after AFTER, or a negative number. */
int machine_find_next(int after, const char *compatible);

/* These stop the machine if the tree lacks what is asked for. */
int machine_find(const char *compatible);
uint32_t machine_cell(int node, const char *property, unsigned int index);
uintptr_t machine_address(int node);

/* Zeroed, and never freed. */
void *allocate(size_t size);
/* Whole pages, left untouched so that they cost the host nothing until used. */
void *allocate_pages(size_t size);
/* The same, but NULL in place of a panic if they do not fit. */
void *try_allocate_pages(size_t size);
size_t machine_memory_size(void);

/* Sleeps until an interrupt is pending or bp_now_us() reaches DEADLINE. */
void machine_sleep(uint64_t deadline);

_Noreturn void machine_reboot(void);
_Noreturn void machine_power_off(bool failed);

/* SIZE is 1, 2, 4 or 8 bytes. */
uint64_t mmio_read(uintptr_t address, unsigned int size);
void mmio_write(uintptr_t address, unsigned int size, uint64_t value);

/* The same, but false if the access faults. */
bool mmio_try_read(uintptr_t address, unsigned int size, uint64_t *value);
bool mmio_try_write(uintptr_t address, unsigned int size, uint64_t value);

#endif

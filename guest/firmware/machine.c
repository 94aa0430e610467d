// SPDX-License-Identifier: GPL-2.0-or-later
#include <libfdt.h>

#include "console.h"
#include "machine.h"

#define PAGE_SIZE (4 * KIB)

/* At the tree's root and on its buses. The virt machine has about 30. */
#define MAX_DEVICES 128

#define CLINT_MTIMECMP 0x4000

#define FINISHER_FAIL 0x13333 /* QEMU exits with status 1 */
#define FINISHER_PASS 0x5555
#define FINISHER_RESET 0x7777

extern char stack_top[];

const void *machine_tree;

static struct tree_node {
	int offset, parent;
	const char *compatible;
	int size;
} tree_nodes[MAX_DEVICES];
static unsigned int tree_node_count;

static uintptr_t finisher, timer_compare, heap, heap_end;
static uint64_t ticks_per_second, boot_ticks;
static size_t memory_size;
static volatile bool fault_expected;

uint64_t mmio_read(uintptr_t address, unsigned int size)
{
	uint64_t value;

	if (size == 1)
		value = *(volatile uint8_t *)address;
	else if (size == 2)
		value = *(volatile uint16_t *)address;
	else if (size == 4)
		value = *(volatile uint32_t *)address;
	else
		value = *(volatile uint64_t *)address;
	asm volatile("fence i, r" : : : "memory");
	return value;
}

void mmio_write(uintptr_t address, unsigned int size, uint64_t value)
{
	asm volatile("fence w, o" : : : "memory");
	if (size == 1)
		*(volatile uint8_t *)address = value;
	else if (size == 2)
		*(volatile uint16_t *)address = value;
	else if (size == 4)
		*(volatile uint32_t *)address = value;
	else
		*(volatile uint64_t *)address = value;
}

/* Interrupts are claimed after wfi, so only exceptions come here. */
__attribute__((interrupt("machine"), aligned(4))) static void trap(void)
{
	uint64_t pc, cause, address;
	bool compressed;

	csr_read(mepc, pc);
	csr_read(mcause, cause);
	csr_read(mtval, address);
	if (!fault_expected)
		panic("exception %lu at 0x%lx, address 0x%lx", cause, pc,
		      address);

	fault_expected = false;
	compressed = (*(const uint8_t *)pc & 3) != 3;
	csr_write(mepc, pc + (compressed ? 2 : 4));
}

static bool survived(void)
{
	bool no_fault = fault_expected;

	fault_expected = false;
	return no_fault;
}

bool mmio_try_read(uintptr_t address, unsigned int size, uint64_t *value)
{
	fault_expected = true;
	*value = mmio_read(address, size);
	return survived();
}

bool mmio_try_write(uintptr_t address, unsigned int size, uint64_t value)
{
	fault_expected = true;
	mmio_write(address, size, value);
	return survived();
}

/* Each of libfdt's searches walks the whole tree, which is slow under TCG. */
static void list_devices(int cpus)
{
	int bus = 0, depth = 0;

	for (int node = fdt_next_node(machine_tree, 0, &depth);
	     node >= 0 && depth > 0;
	     node = fdt_next_node(machine_tree, node, &depth)) {
		struct tree_node *entry = &tree_nodes[tree_node_count];

		if (depth == 1)
			bus = node;
		if (depth > 2 || bus == cpus)
			continue;
		if (tree_node_count++ == MAX_DEVICES)
			panic("the device tree has too many devices");
		entry->offset = node;
		entry->parent = depth == 1 ? 0 : bus;
		entry->compatible = fdt_getprop(machine_tree, node,
						"compatible", &entry->size);
	}
}

int machine_find_next(int after, const char *compatible)
{
	for (unsigned int i = 0; i < tree_node_count; i++) {
		const struct tree_node *entry = &tree_nodes[i];

		if (entry->offset > after && entry->compatible &&
		    fdt_stringlist_contains(entry->compatible, entry->size,
					    compatible))
			return entry->offset;
	}
	return -FDT_ERR_NOTFOUND;
}

static int parent_of(int node)
{
	for (unsigned int i = 0; i < tree_node_count; i++) {
		if (tree_nodes[i].offset == node)
			return tree_nodes[i].parent;
	}
	return -FDT_ERR_NOTFOUND;
}

int machine_find(const char *compatible)
{
	int node = machine_find_next(-1, compatible);

	if (node < 0)
		panic("the device tree has no %s; use -machine virt,aia=aplic-imsic",
		      compatible);
	return node;
}

uint32_t machine_cell(int node, const char *property, unsigned int index)
{
	int size;
	const fdt32_t *cells = fdt_getprop(machine_tree, node, property, &size);

	if (!cells || index >= size / sizeof(*cells))
		panic("the device tree lacks cell %u of %s", index, property);
	return fdt32_ld(&cells[index]);
}

static uint64_t reg_number(int node, unsigned int first, unsigned int cells)
{
	uint64_t number = 0;

	while (cells--)
		number = number << 32 | machine_cell(node, "reg", first++);
	return number;
}

uintptr_t machine_address(int node)
{
	int bus = parent_of(node);

	return reg_number(node, 0, fdt_address_cells(machine_tree, bus));
}

static void find_memory(void)
{
	int node = fdt_path_offset(machine_tree, "/memory");

	memory_size = reg_number(node, fdt_address_cells(machine_tree, 0),
				 fdt_size_cells(machine_tree, 0));
	/* A program that another node has loaded must outlive the boot. */
	if ((uintptr_t)stack_top > PROGRAM_INBOX)
		panic("the firmware has grown into the programs' area");
	heap = PROGRAM_END;
	heap_end = machine_address(node) + memory_size;
	if ((uintptr_t)machine_tree >= heap)
		heap_end = MIN(heap_end, (uintptr_t)machine_tree);
}

size_t machine_memory_size(void)
{
	return memory_size;
}

static void *try_take(size_t size, size_t alignment)
{
	uintptr_t start = ALIGN_UP(heap, alignment);

	if (start > heap_end || size > heap_end - start)
		return NULL;
	heap = start + size;
	return (void *)start;
}

static void *take(size_t size, size_t alignment)
{
	void *memory = try_take(size, alignment);

	if (!memory)
		panic("%zu MiB of memory is not enough", memory_size / MIB);
	return memory;
}

void *allocate(size_t size)
{
	return memset(take(size, sizeof(uint64_t)), 0, size);
}

void *allocate_pages(size_t size)
{
	return take(size, PAGE_SIZE);
}

void *try_allocate_pages(size_t size)
{
	return try_take(size, PAGE_SIZE);
}

static uint64_t ticks(void)
{
	uint64_t now;

	csr_read(time, now);
	return now;
}

/* VALUE * TO / FROM, without overflow in the product. */
static uint64_t rescale(uint64_t value, uint64_t from, uint64_t to)
{
	return value / from * to + value % from * to / from;
}

uint64_t bp_now_us(void)
{
	return rescale(ticks() - boot_ticks, ticks_per_second, BP_SECOND);
}

void machine_sleep(uint64_t deadline)
{
	uint64_t longest = bp_now_us() + 3600 * BP_SECOND;

	deadline = MIN(deadline, longest);
	mmio_write(timer_compare, 8,
		   boot_ticks + rescale(deadline, BP_SECOND, ticks_per_second));
	asm volatile("wfi");
}

static _Noreturn void finish(uint32_t request)
{
	csr_write(mie, 0);
	if (finisher)
		mmio_write(finisher, 4, request);
	for (;;)
		asm volatile("wfi");
}

void machine_reboot(void)
{
	finish(FINISHER_RESET);
}

void machine_power_off(bool failed)
{
	finish(failed ? FINISHER_FAIL : FINISHER_PASS);
}

void machine_init(const void *tree)
{
	int cpus = fdt_path_offset(tree, "/cpus");

	machine_tree = tree;
	csr_write(mtvec, trap);
	list_devices(cpus);
	finisher = machine_address(machine_find("sifive,test1"));

	ticks_per_second = machine_cell(cpus, "timebase-frequency", 0);
	boot_ticks = ticks();
	console_init();

	timer_compare =
		machine_address(machine_find("riscv,clint0")) + CLINT_MTIMECMP;
	find_memory();
}

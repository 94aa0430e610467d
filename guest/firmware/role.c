// SPDX-License-Identifier: GPL-2.0-or-later
#include <libfdt.h>

#include "backplane/firmware.h"
#include "console.h"
#include "machine.h"
#include "role.h"

#define FW_CFG_DATA 0
#define FW_CFG_SELECTOR 8
#define FW_CFG_DIRECTORY 0x19

#define MAX_ROLE_SIZE MIB

/* Big-endian, like a device tree. */
struct fw_cfg_file {
	fdt32_t size;
	fdt16_t selector;
	fdt16_t reserved;
	char name[56];
};

struct role role = { .name = "node", .seed = 1 };

static uintptr_t fw_cfg;
static const void *blob;

static void fw_cfg_select(uint16_t selector)
{
	mmio_write(fw_cfg + FW_CFG_SELECTOR, 2, cpu_to_fdt16(selector));
}

static void fw_cfg_read(void *to, size_t size)
{
	uint8_t *byte = to;

	/* A wide read keeps the bytes in their order. */
	for (; size >= sizeof(uint64_t); size -= sizeof(uint64_t)) {
		uint64_t word = mmio_read(fw_cfg + FW_CFG_DATA, sizeof(word));

		memcpy(byte, &word, sizeof(word));
		byte += sizeof(word);
	}
	for (; size--; byte++)
		*byte = mmio_read(fw_cfg + FW_CFG_DATA, 1);
}

static bool fw_cfg_find(const char *name, struct fw_cfg_file *file)
{
	fdt32_t count;

	fw_cfg_select(FW_CFG_DIRECTORY);
	fw_cfg_read(&count, sizeof(count));
	for (uint32_t i = 0; i < fdt32_to_cpu(count); i++) {
		fw_cfg_read(file, sizeof(*file));
		if (!strncmp(file->name, name, sizeof(file->name)))
			return true;
	}
	return false;
}

bool role_read_file(const char *name, void *to, size_t room, size_t *size)
{
	struct fw_cfg_file file;

	if (!fw_cfg_find(name, &file))
		return false;
	*size = fdt32_to_cpu(file.size);
	fw_cfg_select(fdt16_to_cpu(file.selector));
	fw_cfg_read(to, *size <= room ? *size : 0);
	return true;
}

/* Returns what is wrong with the file, or NULL. */
static const char *load(const struct fw_cfg_file *file)
{
	size_t size = fdt32_to_cpu(file->size);
	const fdt64_t *seed;
	const char *name;
	void *data;
	int length;

	if (size > MAX_ROLE_SIZE)
		return "it is larger than 1 MiB";
	data = allocate(size);
	fw_cfg_select(fdt16_to_cpu(file->selector));
	fw_cfg_read(data, size);
	if (size < sizeof(struct fdt_header) || fdt_check_header(data) ||
	    fdt_totalsize(data) > size)
		return "it is not a whole device-tree blob";
	if (fdt_node_check_compatible(data, 0, ROLE_COMPATIBLE))
		return "it is not compatible with " ROLE_COMPATIBLE;

	name = fdt_stringlist_get(data, 0, ROLE_NODE_NAME, 0, &length);
	if (!name && length != -FDT_ERR_NOTFOUND)
		return ROLE_NODE_NAME " is not a string";
	seed = fdt_getprop(data, 0, ROLE_SEED, &length);
	if (seed && length != sizeof(*seed))
		return ROLE_SEED " is not 64 bits long";

	if (name)
		role.name = name;
	if (seed)
		role.seed = fdt64_ld(seed);
	blob = data;
	return NULL;
}

void role_init(void)
{
	struct fw_cfg_file file;
	const char *problem;

	fw_cfg = machine_address(machine_find("qemu,fw-cfg-mmio"));
	if (!fw_cfg_find(ROLE_FILE, &file))
		return;
	problem = load(&file);
	if (problem)
		log_line("ignoring " ROLE_FILE ": %s", problem);
}

static bool read_cell(int node, const char *property, uint32_t *value)
{
	int size;
	const fdt32_t *cell = fdt_getprop(blob, node, property, &size);

	if (!cell || size != sizeof(*cell))
		return false;
	*value = fdt32_ld(cell);
	return true;
}

static int find_list(const char *name)
{
	return blob ? fdt_subnode_offset(blob, 0, name) : -FDT_ERR_NOTFOUND;
}

static int item_with(const char *list, const char *property, uint32_t wanted)
{
	int parent = find_list(list), node;
	uint32_t value;

	if (parent < 0)
		return parent;
	fdt_for_each_subnode(node, blob, parent) {
		if (read_cell(node, property, &value) && value == wanted)
			return node;
	}
	return -FDT_ERR_NOTFOUND;
}

static const char *name_with(const char *list, const char *property,
			     uint32_t wanted)
{
	int node = item_with(list, property, wanted);

	return node < 0 ? NULL : fdt_get_name(blob, node, NULL);
}

const void *role_device_property(unsigned int devfn, const char *name,
				 int *size)
{
	int node = item_with(ROLE_DEVICES, ROLE_DEVFN, devfn);

	return node < 0 ? NULL : fdt_getprop(blob, node, name, size);
}

const char *role_device_name(unsigned int devfn)
{
	return name_with(ROLE_DEVICES, ROLE_DEVFN, devfn);
}

const char *role_node_name(unsigned int number)
{
	return name_with(ROLE_NODES, ROLE_NUMBER, number);
}

bool role_node_number(const char *name, uint32_t *number)
{
	int parent = find_list(ROLE_NODES);

	return parent >= 0 && read_cell(fdt_subnode_offset(blob, parent, name),
					ROLE_NUMBER, number);
}

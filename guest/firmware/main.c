// SPDX-License-Identifier: GPL-2.0-or-later
#include "asi.h"
#include "counters.h"
#include "interrupts.h"
#include "links.h"
#include "machine.h"
#include "mlink.h"
#include "monitor.h"
#include "pci.h"
#include "program.h"
#include "rio.h"
#include "role.h"

/* Called from start.S. */
_Noreturn void firmware_main(const void *tree);

void firmware_main(const void *tree)
{
	machine_init(tree);
	interrupts_init();
	console_start_input();
	role_init();
	log_line("Backplane firmware " VERSION " on %s", role.name);

	pci_init();
	counters_init();
	cards_init();
	links_init();
	endpoints_init();
	rios_init();
	program_run();
	monitor_run();
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of the topology's reader share. */
#ifndef TOOLS_READER_H
#define TOOLS_READER_H

#include "topology/document.h"
#include "topology/topology.h"

/* Like names_in(), but an error goes to the document. */
GPtrArray *expand_names(Entry place, const char *text);
/* Not at those of a range. */
GStrv split_at_dots(const char *text);

/* Absolute. */
char *expand_path(const Topology *topology, const char *text);

void read_hosts(Topology *topology, Entry hosts, const char *here);
double read_host_timeout(Entry entry);
/* The `host` of NAME, which has this PLACE among the COUNT of its range. */
const Host *read_placement(const Topology *topology, Entry entry,
                           const char *name, unsigned place, unsigned count);
void place_machine(const Topology *topology, Machine *machine,
                   const Host *host);
/* Gives the links between hosts their ports, and checks the hosts. */
void wire_hosts(Topology *topology, Document *document);

void read_nodes(Topology *topology, Entry nodes);
/* Once the nodes have all their devices. */
void read_device_lists(const Topology *topology, Entry nodes);

/* A switch's keys that are not properties. */
#define SWITCH_PROCESS_KEY "process"
#define SWITCH_MEMBERS_KEY "members"
#define SWITCH_HOST_KEY    "host"
#define SWITCH_KEYS \
    WORDS(SWITCH_PROCESS_KEY, SWITCH_MEMBERS_KEY, SWITCH_HOST_KEY)

Machine *machine_new(const Topology *topology, const char *name, int line);
void read_switches(Topology *topology, Entry switches);
Device *read_device(Machine *machine, Entry entry, const char *name);
char *suggest_switch_type(const char *type);
void read_devices(Machine *machine, Entry devices);
Device *add_implied_device(Machine *machine, const char *name, const char *type,
                           Entry place);
void add_property(Device *device, const char *name, const char *value,
                  int line);
/* Adds the pmon, and chooses slots and an order; again if devices are added. */
void arrange_devices(Machine *machine, Entry place);
void read_links(Topology *topology, Entry links);
void check_fabrics(const Topology *topology, Document *document);
/* MODEL has its settings; a mistake in an end is blamed on that of PLACES. */
void add_link(Topology *topology, const Link *model, const LinkEnd *first,
              const LinkEnd *second, const Entry *places);
void read_network(const Topology *topology, Device *device, Entry members);
/* Makes the links to metro switches that `links` has not, and checks all. */
void wire_networks(Topology *topology, Document *document);
void read_rapidio_role(Machine *machine, Entry role);
void choose_rapidio_hosts(const Topology *topology, Document *document);

void host_free(void *host);
void machine_free(void *machine);
void device_free(void *device);
void link_free(void *link);

#endif

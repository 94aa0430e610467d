// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * wait-carrier NODE...: waits until the interface that leads to each node has
 * its carrier. A node that no interface leads to is not waited for.
 */
#include <arpa/inet.h>
#include <err.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define POLL_US 5000

/* The resolver would take longer to start than all the rest. */
static struct in_addr address_of(const char *node)
{
	FILE *hosts = fopen("/etc/hosts", "r");
	char line[256], text[64], name[128];
	struct in_addr address;
	bool found = false;

	if (!hosts)
		err(EXIT_FAILURE, "/etc/hosts");
	while (fgets(line, sizeof(line), hosts)) {
		if (sscanf(line, "%63s %127s", text, name) == 2 &&
		    !strcmp(name, node))
			found |= inet_aton(text, &address);
	}
	fclose(hosts);
	if (!found)
		errx(EXIT_FAILURE, "there is no node %s", node);
	return address;
}

/* 0 if there is no route. */
static unsigned int interface_to(struct in_addr address)
{
	struct {
		struct nlmsghdr header;
		struct rtmsg route;
		struct rtattr attribute;
		struct in_addr address;
	} question = {
		{ sizeof(question), RTM_GETROUTE, NLM_F_REQUEST, 0, 0 },
		{ .rtm_family = AF_INET, .rtm_dst_len = 32 },
		{ RTA_LENGTH(sizeof(address)), RTA_DST },
		address,
	};
	int kernel = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), left;
	struct nlmsghdr answer[64];

	if (send(kernel, &question, sizeof(question), 0) < 0 ||
	    recv(kernel, answer, sizeof(answer), 0) < 0)
		err(EXIT_FAILURE, "cannot ask for a route");
	close(kernel);
	if (answer->nlmsg_type != RTM_NEWROUTE)
		return 0;

	left = RTM_PAYLOAD(answer);
	for (struct rtattr *at = RTM_RTA(NLMSG_DATA(answer)); RTA_OK(at, left);
	     at = RTA_NEXT(at, left)) {
		if (at->rta_type == RTA_OIF)
			return *(unsigned int *)RTA_DATA(at);
	}
	return 0;
}

/* This follows the carrier once the interface's queue has been started. */
static bool is_waiting(const char *interface)
{
	char path[64], state[16];
	bool known;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/net/%s/operstate", interface);
	file = fopen(path, "r");
	if (!file)
		return false;
	known = fscanf(file, "%15s", state) == 1;
	fclose(file);
	return known && strcmp(state, "up") && strcmp(state, "unknown");
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		unsigned int index = interface_to(address_of(argv[i]));
		char interface[IF_NAMESIZE];

		while (if_indextoname(index, interface) &&
		       is_waiting(interface))
			usleep(POLL_US);
	}
	return 0;
}

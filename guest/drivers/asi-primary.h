/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of the fabric manager share. */
#ifndef BACKPLANE_DRIVERS_ASI_PRIMARY_H
#define BACKPLANE_DRIVERS_ASI_PRIMARY_H

#include "asi-manager.h"

/* The PI 5 codes that managers and commands send each other. */
enum {
	ASI_NOTE_HEARTBEAT = ASI_EVENT_HEARTBEAT, /* from the primary */
	ASI_NOTE_ECHO,				  /* a candidate's answer */
	ASI_NOTE_ROLL_CALL,			  /* asks for a heartbeat */
	ASI_NOTE_COMMAND,
	ASI_NOTE_OUTPUT,
};

static inline void asi_rescan_soon(struct asi_manager *manager)
{
	/* A fabric that keeps failing is left to its back-off. */
	if (manager->failed_rounds < 2)
		manager->rescan_at = 0;
}

/* asi-election.c */
uint32_t asi_own_rank(struct asi_manager *manager);
bool asi_must_defer(struct asi_manager *manager);
void asi_claim_primary(struct asi_manager *manager, uint32_t newest_epoch);
void asi_hear_manager(struct asi_manager *manager, const struct asi_note *note);
void asi_check_primary(struct asi_manager *manager);
void asi_send_heartbeats(struct asi_manager *manager);

/* asi-round.c */
void asi_run_round(struct asi_manager *manager);
/* Audits the fabric, and runs a round if need be. False if that fails. */
bool asi_settle(struct asi_manager *manager);

/* asi-install.c. These return whether every component did as it was asked. */
bool asi_learn_endpoints(struct asi_manager *manager);
bool asi_install_settings(struct asi_manager *manager);
bool asi_install_routes(struct asi_manager *manager);
/* Has whoever is primary read every component again. */
void asi_spoil_stamps(struct asi_manager *manager);

/* asi-relief.c */
void asi_note_congestion(struct asi_manager *manager,
			 const struct asi_note *note);
bool asi_relief_is_due(const struct asi_manager *manager);
void asi_relieve(struct asi_manager *manager);

/* asi-log.c */
void asi_log_line(struct asi_manager *manager, const char *text);
void asi_log_event(struct asi_manager *manager, const struct asi_note *note);
#define asi_log(manager, ...)                   \
	do {                                    \
		char text_[ASI_LOG_TEXT];       \
                                                \
		asi_format(text_, __VA_ARGS__); \
		asi_log_line(manager, text_);   \
	} while (0)

/* asi-session.c */
void asi_hear_command(struct asi_manager *manager, const struct asi_note *note);
bool asi_command_waits(const struct asi_manager *manager);
void asi_serve_commands(struct asi_manager *manager);

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
#include "mlink-ops.h"
#include "ring.h"

/*
 * Polling STATE is the fastest way to a reply, but the far node may need this
 * host's CPU to send one.
 */
#define POLL_US 200

/* Five clocks with TMS high reach Test-Logic-Reset from any state. */
#define TAP_RESET_CLOCKS 5

static void tap_move(struct bp_device *dev, bool tms)
{
	bp_write32(dev, MLINK_TAP, tms ? MLINK_TAP_TMS : 0);
}

/*
 * From Select-IR or Select-DR, through capture, shift and update, to
 * Run-Test/Idle. Without a value, what comes out goes back in.
 */
static uint64_t tap_shift(struct bp_device *dev, unsigned int bits,
			  const uint64_t *value)
{
	uint64_t captured = 0;

	tap_move(dev, false);
	tap_move(dev, false);
	for (unsigned int bit = 0; bit < bits; bit++) {
		uint32_t pins = bit == bits - 1 ? MLINK_TAP_TMS : 0;

		if (bp_read32(dev, MLINK_TAP) & MLINK_TAP_TDO)
			captured |= BP_BIT64(bit);
		if ((value ? *value : captured) & BP_BIT64(bit))
			pins |= MLINK_TAP_TDI;
		bp_write32(dev, MLINK_TAP, pins);
	}
	tap_move(dev, true);
	tap_move(dev, false);
	return captured;
}

static uint64_t tap_scan(struct bp_device *dev, uint64_t instruction,
			 unsigned int bits, const uint64_t *value)
{
	for (unsigned int clock = 0; clock < TAP_RESET_CLOCKS; clock++)
		tap_move(dev, true);
	tap_move(dev, false);

	tap_move(dev, true);
	tap_move(dev, true);
	tap_shift(dev, MLINK_TAP_IR_BITS, &instruction);

	tap_move(dev, true);
	return tap_shift(dev, bits, value);
}

uint32_t mlink_scan_idcode(struct bp_device *dev)
{
	return tap_scan(dev, MLINK_TAP_IDCODE, 32, NULL);
}

uint64_t mlink_scan_read(struct bp_device *dev, enum MlinkUnit unit)
{
	return tap_scan(dev, MLINK_TAP_CONFIG(unit), MLINK_SCAN_BITS, NULL);
}

bool mlink_scan_load(struct bp_device *dev, enum MlinkUnit unit,
		     uint64_t config)
{
	tap_scan(dev, MLINK_TAP_CONFIG(unit), MLINK_SCAN_BITS, &config);
	return mlink_scan_read(dev, unit) == config;
}

bool mlink_scan_load_all(struct bp_device *dev, uint64_t config)
{
	uint32_t node = BP_GET(MLINK_BOARD_NODE, bp_read32(dev, MLINK_BOARD));

	if (mlink_scan_idcode(dev) != MLINK_IDCODE)
		return false;

	config = BP_SET(MLINK_SCAN_NODE, config, node);
	for (unsigned int unit = 0; unit < MLINK_UNITS; unit++) {
		uint32_t network =
			bp_read32(dev, MLINK_NETWORK(unit % MLINK_LINKS));
		uint64_t routers = network ? metro_scan(network) : 0;

		if (!mlink_scan_load(dev, unit, config | routers))
			return false;
	}
	return true;
}

/* Only real changes are made, because one would abort a busy net-in. */
static void scan_change(struct bp_device *dev, enum MlinkUnit unit,
			uint64_t fields, uint64_t values)
{
	uint64_t config = mlink_scan_read(dev, unit);

	if ((config & fields) != values)
		mlink_scan_load(dev, unit, (config & ~fields) | values);
}

void mlink_join_networks(struct bp_device *dev, uint32_t joined[MLINK_LINKS],
			 unsigned int trials, unsigned int backoff_us)
{
	for (unsigned int link = 0; link < MLINK_LINKS; link++) {
		uint32_t network = bp_read32(dev, MLINK_NETWORK(link));

		/* These settings do no harm on a link that leads to a card. */
		if (!network || network == joined[link])
			continue;

		joined[link] = network;
		scan_change(dev, MLINK_NET_IN_0 + link, METRO_SCAN_FIELDS,
			    metro_scan(network));
		scan_change(dev, MLINK_NET_OUT_0 + link,
			    METRO_SCAN_FIELDS | MLINK_SCAN_TRIALS |
				    MLINK_SCAN_BACKOFF,
			    metro_scan(network) |
				    BP_PUT(MLINK_SCAN_TRIALS, trials) |
				    BP_PUT(MLINK_SCAN_BACKOFF, backoff_us));
	}
}

/* The high half goes first, because the low one may act. */
void mlink_set_offload(struct bp_device *dev, enum MlinkOffload mode,
		       uint64_t status)
{
	bp_write_address(dev, MLINK_UNIT(MLINK_NET_OUT_BOTH) + MLINK_STATUS_PTR,
			 status);
	mlink_unit_write(dev, MLINK_NET_OUT_BOTH, MLINK_CONFIGURATION,
			 BP_PUT(MLINK_CONFIGURATION_OFFLOAD, mode));
}

void mlink_set_window(struct bp_device *dev, unsigned int window, uint64_t base,
		      uint32_t bytes, uint32_t access)
{
	uint32_t regs = MLINK_WINDOW(window);

	/* A half-written window must not be open. */
	bp_write32(dev, regs + MLINK_WINDOW_ACCESS, 0);
	bp_write_address(dev, regs + MLINK_WINDOW_BASE, base);
	bp_write32(dev, regs + MLINK_WINDOW_SIZE, bytes);
	bp_write32(dev, regs + MLINK_WINDOW_ACCESS, access);
}

void mlink_queue_buffer(struct bp_device *dev, unsigned int net_in,
			uint64_t buffer)
{
	uint32_t regs = MLINK_UNIT(MLINK_NET_IN_0 + net_in);

	bp_write_address(dev, regs + MLINK_NEXT_QUEUE_PTR, buffer);
}

enum MlinkProcessorError mlink_clear_error(struct bp_device *dev,
					   enum MlinkUnit unit)
{
	uint32_t state = mlink_unit_read(dev, unit, MLINK_STATE);
	uint32_t config;

	if (state & MLINK_STATE_PERROR) {
		config = mlink_unit_read(dev, unit, MLINK_CONFIGURATION) &
			 ~MLINK_CONFIGURATION_CLEAR_PERROR;
		mlink_unit_write(dev, unit, MLINK_CONFIGURATION,
				 config | MLINK_CONFIGURATION_CLEAR_PERROR);
		mlink_unit_write(dev, unit, MLINK_CONFIGURATION, config);
	}
	return BP_GET(MLINK_STATE_PERROR, state);
}

void mlink_launch(struct bp_device *dev, const struct mlink_operation *op)
{
	uint32_t regs = MLINK_UNIT(MLINK_NET_OUT_BOTH);
	uint32_t word = BP_PUT(MLINK_OPERATION_OP, op->op) |
			BP_PUT(MLINK_OPERATION_DST, op->node) |
			BP_PUT(MLINK_OPERATION_LEN, op->bytes / MLINK_DWORD);

	if (op->op == MLINK_OP_READ)
		bp_write_address(dev, regs + MLINK_IN_BUF, op->buffer);
	else if (op->bytes)
		bp_write_address(dev, regs + MLINK_OUT_BUF, op->buffer);
	if (op->op == MLINK_OP_READ || op->op == MLINK_OP_WRITE)
		bp_write32(dev, regs + MLINK_REMOTE_WINDOW, op->window);
	bp_write32(dev, regs + MLINK_REMOTE_ADDRESS, op->address);
	bp_write32(dev, regs + MLINK_ROUTE, op->route);
	bp_write32(dev, regs + MLINK_OPERATION_STG, word);
}

void mlink_abort(struct bp_device *dev)
{
	mlink_unit_write(dev, MLINK_NET_OUT_BOTH, MLINK_OPERATION,
			 MLINK_OPERATION_ABORT);
}

uint32_t mlink_wait_done(struct bp_device *dev, uint64_t timeout_us)
{
	uint64_t start = bp_now_us();
	uint32_t state;

	do {
		state = mlink_unit_read(dev, MLINK_NET_OUT_BOTH, MLINK_STATE);
	} while (!(state & MLINK_STATE_WAIT) &&
		 (bp_now_us() - start < POLL_US ||
		  bp_wait(dev, start + timeout_us)));
	return state;
}

static uint64_t stored_dword(const uint8_t *stored, unsigned int index)
{
	uint64_t value = 0;

	for (unsigned int byte = MLINK_DWORD; byte--;)
		value = value << 8 | stored[index * MLINK_DWORD + byte];
	return value;
}

unsigned int mlink_fetch_status(struct bp_device *dev, uint32_t state,
				const void *stored, struct mlink_status *status,
				unsigned int max)
{
	uint32_t config =
		mlink_unit_read(dev, MLINK_NET_OUT_BOTH, MLINK_CONFIGURATION);
	enum MlinkOffload mode = BP_GET(MLINK_CONFIGURATION_OFFLOAD, config);
	unsigned int count = BP_GET(MLINK_STATE_ATTEMPTS, state);
	bool paired = mode == MLINK_OFFLOAD_CHECKSUMS;

	if (mode == MLINK_OFFLOAD_NO_STATUS)
		return 0;
	if (mode == MLINK_OFFLOAD_FAIL_STATUS && count &&
	    state & MLINK_STATE_SUCCESS)
		count--;
	if (count > max)
		count = max;

	for (unsigned int i = 0; i < count; i++) {
		status[i].record = stored_dword(stored, paired ? 2 * i : i);
		status[i].checksums =
			paired ? stored_dword(stored, 2 * i + 1) : 0;
	}
	return count;
}

uint32_t mlink_get_status_when_done(struct bp_device *dev, uint64_t timeout_us,
				    const void *stored,
				    struct mlink_status *status,
				    unsigned int *count)
{
	uint32_t state = mlink_wait_done(dev, timeout_us);

	*count = mlink_fetch_status(dev, state, stored, status, *count);
	return state;
}

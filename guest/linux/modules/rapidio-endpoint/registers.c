// SPDX-License-Identifier: GPL-2.0-or-later
/* The standard registers: our own, and by maintenance those of others. */
#include <linux/bitfield.h>

#include "srep.h"

/* The device gives up after 4.3 s, unless a full port holds the request. */
#define MAINTENANCE_MS 6000

/* Registers are big-endian words, and are only ever read whole. */
static u32 part_of(u32 word, u32 offset, int len)
{
	unsigned int after = sizeof(word) - len - offset % sizeof(word);

	return word >> BITS_PER_BYTE * after &
	       GENMASK(BITS_PER_BYTE * len - 1, 0);
}

int srep_local_read(struct rio_mport *mport, int index, u32 offset, int len,
		    u32 *data)
{
	struct srep *srep = to_srep(mport);
	u32 word;

	if (offset >= SREP_BAR_SIZE)
		return -EINVAL;
	word = bp_read32(&srep->bp, ALIGN_DOWN(offset, sizeof(word)));
	if (!srep_is_present(srep))
		return -ENODEV;
	*data = part_of(word, offset, len);
	return 0;
}

int srep_local_write(struct rio_mport *mport, int index, u32 offset, int len,
		     u32 data)
{
	struct srep *srep = to_srep(mport);

	/* The device's own registers, from there on, aim its DMA. */
	if (offset >= SREP_IRQ_STATUS || len != sizeof(data))
		return -EINVAL;
	if (!srep_is_present(srep))
		return -ENODEV;
	bp_write32(&srep->bp, offset, data);
	return 0;
}

/* The core holds a switch's spinlock around some of these, so none sleeps. */
static int maintain(struct srep *srep, struct srep_job *job)
{
	struct srep_sender *sender = &srep->senders[SREP_FOR_MAINTENANCE];
	ktime_t deadline = ktime_add_ms(ktime_get(), MAINTENANCE_MS);

	if (job->send.remote >= RIO_MAINT_SPACE_SZ)
		return -EINVAL;
	/* An agent may send nothing until a host has enumerated it. */
	if (!(bp_read32(&srep->bp, SREP_SERIAL(GENERAL)) & SRIO_GENERAL_MASTER))
		return srep_is_present(srep) ? -EACCES : -ENODEV;

	srep_submit(sender, job, 1);
	while (srep_job_error(job) == -EINPROGRESS) {
		if (!srep_sender_spin(sender, deadline))
			srep_cancel(sender, job);
	}
	return job->error;
}

int srep_remote_read(struct rio_mport *mport, int index, u16 destid,
		     u8 hopcount, u32 offset, int len, u32 *data)
{
	struct srep_job job = { .send = {
					.control = SREP_GET_REGISTER,
					.dest_id = destid,
					.info = hopcount,
					.remote = ALIGN_DOWN(offset, 4),
				} };
	int err = maintain(to_srep(mport), &job);

	if (!err)
		*data = part_of(job.send.result, offset, len);
	return err;
}

int srep_remote_write(struct rio_mport *mport, int index, u16 destid,
		      u8 hopcount, u32 offset, int len, u32 data)
{
	struct srep_job job = { .send = {
					.control = SREP_SET_REGISTER,
					.dest_id = destid,
					.info = hopcount,
					.remote = offset,
					.operand = data,
				} };

	return len == sizeof(data) ? maintain(to_srep(mport), &job) : -EINVAL;
}

int srep_query(struct rio_mport *mport, struct rio_mport_attr *attr)
{
	struct srep *srep = to_srep(mport);
	u32 state = bp_read32(&srep->bp, SREP_SERIAL(PORT_STATE));
	u32 control = bp_read32(&srep->bp, SREP_SERIAL(PORT_CONTROL));
	u32 control_2 = bp_read32(&srep->bp, SREP_SERIAL(PORT_CONTROL_2));

	if (!srep_is_present(srep))
		return -ENODEV;

	*attr = (struct rio_mport_attr){ .link_speed = RIO_LINK_DOWN };
	if (state & SRIO_STATE_OK) {
		attr->link_speed = FIELD_GET(SRIO_CONTROL_2_RATE, control_2);
		attr->link_width = FIELD_GET(SRIO_CONTROL_WIDTH, control);
	}
	if (IS_ENABLED(CONFIG_RAPIDIO_DMA_ENGINE)) {
		attr->flags = RIO_MPORT_DMA | RIO_MPORT_DMA_SG;
		attr->dma_max_size = SREP_MAX_TRANSFER;
	}
	return 0;
}

void srep_become_host(struct srep *srep)
{
	rio_local_set_device_id(&srep->mport, srep->mport.host_deviceid);
	bp_write32(&srep->bp, SREP_SERIAL(GENERAL),
		   SRIO_GENERAL_HOST | SRIO_GENERAL_MASTER |
			   SRIO_GENERAL_DISCOVERED);
}

bool srep_can_address(struct srep *srep, u8 top, u64 address, u64 size)
{
	u32 width = bp_read32(&srep->bp, SRIO_ADDRESS_WIDTH);
	u64 last;

	if (!size || check_add_overflow(address, size - 1, &last))
		return false;
	if (width & SRIO_FEATURE_ADDRESS_66)
		return FIELD_FIT(SREP_SEND_TOP, top);
	return !top && !(last >> (width & SRIO_FEATURE_ADDRESS_50 ? 50 : 34));
}

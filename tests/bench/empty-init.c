/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The least that Linux can boot to. */
#include <sys/reboot.h>

int main(void)
{
    return reboot(RB_POWER_OFF);
}

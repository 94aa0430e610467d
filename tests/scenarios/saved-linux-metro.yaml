# SPDX-License-Identifier: GPL-2.0-or-later
# Linux on METRO: one TCP stream, whose checksum zstd verifies,
# outlasts the move of nodes and switches into new processes.
nodes:
  a: {guest: linux, share: .}
  b: {guest: linux}
switches:
  net: metro
steps:
  - backplane: link fault a.ht0 --rate 4Mb/s
  - backplane: link fault a.ht1 --rate 4Mb/s
  - node: b
    run: |
      cat >/tmp/progress <<'END'
      size=$(stat -c %s /tmp/stream)
      while [ $(stat -c %s /tmp/stream) -lt $((size + 30000)) ]; do sleep 0.1; done
      END
      touch /tmp/stream
      nc -l -p 5000 -e sh -c 'tee /tmp/stream | zstd -t && echo whole >/tmp/verdict' &
      until ss -ltn | grep -q :5000; do sleep 0.1; done
  - node: a
    run: |
      cd /tmp
      echo 4096 65536 65536 >/proc/sys/net/ipv4/tcp_wmem
      until [ -e enough ]; do head -c 64k /dev/urandom; done | zstd -1 --single-thread | nc b 5000 &
  - {node: b, run: sh /tmp/progress}
  - backplane: node save --stop a
  - restore: a
  - {node: b, run: sh /tmp/progress}
  - pause: switches
  - save: switches
  - restore: switches
  - {node: b, run: sh /tmp/progress}
  - {node: a, run: touch /tmp/enough}
  - name: the stream is whole
    node: b
    run: while pidof zstd >/dev/null; do sleep 0.1; done; cat /tmp/verdict
    until: ^whole
  - expect: {a.boots: 1, b.boots: 1}

  - {name: the share is back, node: a, run: ls, expect: saved-linux-metro.yaml}
  - {name: holder, node: a, run: echo in; exec sleep 600, background: true, until: in}
  - name: a share that is in use prevents saving
    backplane: node save a
    status: 1
    expect: in use by sleep
  - restore: a
  - name: a restore ends the commands under way
    finish: holder
    status: 125
    expect: the node was restored

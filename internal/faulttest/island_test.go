//go:build services && linux

package faulttest

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// An island is a network namespace, joined to the test's by a veth pair. All rules of nftables are inside it, and
// they vanish with it. What it sends to the loopback address comes to the test, which passes it on to its own.
type island struct {
	shore, host string   // the addresses of the test's end and of its own
	enter       []string // runs a command there
}

func newIsland(t *testing.T) *island {
	keeper := exec.Command("sleep", "infinity")
	keeper.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if err := keeper.Start(); err != nil {
		t.Fatalf("a network namespace needs root: %v", err)
	}
	t.Cleanup(func() { _, _ = keeper.Process.Kill(), keeper.Wait() })
	id := keeper.Process.Pid
	pid, link := strconv.Itoa(id), fmt.Sprint("millrace", id)
	shore := netip.AddrFrom4([4]byte{198, 18, byte(id >> 6), byte(id<<2) + 1}) // in the range that is set aside for tests of networks
	i := &island{shore: shore.String(), host: shore.Next().String(), enter: []string{"nsenter", "--net", "--target", pid}}

	run(t, exec.Command("ip", "link", "add", "name", link, "type", "veth", "peer", "name", "bridge0", "netns", pid))
	t.Cleanup(func() { run(t, exec.Command("ip", "link", "delete", "dev", link)) })
	run(t, exec.Command("ip", "address", "add", i.shore+"/30", "dev", link))
	run(t, exec.Command("ip", "link", "set", "dev", link, "up"))
	i.run(t, "address add "+i.host+"/30 dev bridge0\nlink set dev bridge0 up\nlink set dev lo up\n", "ip", "-batch", "-")
	i.run(t, "1", "tee", "/proc/sys/net/ipv4/conf/bridge0/route_localnet")
	i.run(t, `table ip ferry {
		chain output { type nat hook output priority -100; ip daddr 127.0.0.1 dnat to `+i.shore+`; }
		chain postrouting { type nat hook postrouting priority 100; oifname "bridge0" masquerade; }
	}`, "nft", "-f", "-")
	return i
}

func (i *island) run(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.Command(i.enter[0], slices.Concat(i.enter[1:], args)...)
	command.Stdin = strings.NewReader(input)
	run(t, command)
}

// forward lets the island reach a server on the test's loopback address.
func (i *island) forward(t *testing.T, address string) {
	listener, err := net.Listen("tcp", net.JoinHostPort(i.shore, portOf(address)))
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, address)
		}
	}()
}

func relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client) // either end sees a failure as a closed connection
	}()
	_, _ = io.Copy(client, server)
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// cut silently drops every packet but those of the clients of one address.
func (i *island) cut(t *testing.T, spared string) {
	i.run(t, fmt.Sprintf(`table ip cut {
		chain input { type filter hook input priority 0; policy drop; tcp dport %[1]s accept; }
		chain postrouting { type filter hook postrouting priority 0; policy drop; tcp sport %[1]s accept; }
	}`, portOf(spared)), "nft", "-f", "-")
}

func (i *island) heal(t *testing.T) { i.run(t, "", "nft", "delete", "table", "ip", "cut") }

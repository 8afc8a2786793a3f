package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the range that the kernel gives to outgoing
// connections, so none of those takes a server's port while it restarts.
const firstPort, lastPort = 10000, 32767

// claims keeps the sockets that mark this process's ports from being collected.
var claims sync.Map

// FreeAddr returns a loopback address, "127.0.0.1:port", that nothing listens
// on. No other call, in any process, returns it while this process lives: the
// UDP port of the same number is held as a lock.
func FreeAddr() (string, error) {
	var err error
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(lastPort-firstPort))
		if err = claim(addr); err == nil {
			return addr, nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func claim(addr string) error {
	lock, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	claims.Store(addr, lock)
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return listener.Close()
}

// Port returns the port of an address from FreeAddr.
func Port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

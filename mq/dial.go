package mq

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const defaultDialTimeout = 3 * time.Second

// An address is one of the URLs. Only host may be shown: url and uri hold the password.
type address struct {
	url         string
	uri         amqp.URI
	host        string
	dialTimeout time.Duration
}

// CheckURLs reports why [Dial] would refuse the URLs. It connects to nothing, and quotes no password.
func CheckURLs(urls []string) error {
	_, err := parseAddresses(urls)
	return err
}

func parseAddresses(urls []string) ([]address, error) {
	if len(urls) == 0 {
		return nil, errors.New("no AMQP URL was given")
	}
	addresses := make([]address, len(urls))
	for i, url := range urls {
		var err error
		if addresses[i], err = parseAddress(strings.TrimSpace(url)); err != nil {
			return nil, fmt.Errorf("AMQP URL %d of %d %w", i+1, len(urls), err)
		}
	}
	return addresses, nil
}

// parseAddress passes on no error of the URL parser, because those quote the URL.
func parseAddress(url string) (address, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if !strings.EqualFold(scheme, "amqp") && !strings.EqualFold(scheme, "amqps") {
		return address{}, errors.New("must start with amqp:// or amqps://")
	}
	// A raw / ? or # in a password can parse, as a host and a vhost made of the password.
	if end := strings.IndexAny(rest, "/?#"); end >= 0 && strings.Contains(rest[end:], "@") {
		return address{}, errors.New("is ambiguous: percent-encode / ? and # in the password, and @ after the host")
	}
	uri, err := amqp.ParseURI(url)
	if err != nil {
		return address{}, errors.New("is malformed: write amqp://user:password@host:5672/vhost, " +
			"with spaces and punctuation in the password percent-encoded, and numbers in the query as digits alone")
	}
	a := address{url: url, uri: uri, host: net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)), dialTimeout: defaultDialTimeout}
	if uri.ConnectionTimeout > 0 {
		a.dialTimeout = time.Duration(uri.ConnectionTimeout) * time.Millisecond
	}
	return a, nil
}

// heartbeat is the shortest that RabbitMQ advises. The library gives up after one and a half of silence.
const heartbeat = 5 * time.Second

var errHandshakeCut = errors.New("the connection ended during the handshake, with no reason given; see RabbitMQ's log and any proxy in between")

// dial connects. Operators see name in RabbitMQ's list of connections.
func dial(ctx context.Context, a address, name string) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, a.dialTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", a.host)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to RabbitMQ at %s: %w", a.host, err)
	}
	stopTimeout := context.AfterFunc(ctx, func() { _ = socket.Close() })
	conn, err := handshake(socket, a, name)
	if !stopTimeout() {
		err = fmt.Errorf("no answer within %s", a.dialTimeout)
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("cannot connect to RabbitMQ at %s: %w", a.host, err)
	}
	return newConnection(conn, a, socket), nil
}

// handshake does TLS itself and gives the library a plain URL, so that the frame filter sees plain text.
func handshake(socket net.Conn, a address, name string) (*amqp.Connection, error) {
	if a.uri.Scheme == "amqps" {
		config, err := tlsConfig(a.uri)
		if err != nil {
			return nil, err
		}
		secure := tls.Client(socket, config)
		if err := secure.Handshake(); err != nil {
			return nil, err
		}
		socket = secure
	}
	_, rest, _ := strings.Cut(a.url, "://")
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(name)
	conn, err := amqp.DialConfig("amqp://"+rest, amqp.Config{
		Heartbeat:  heartbeat,
		Properties: properties,
		Dial:       func(string, string) (net.Conn, error) { return newFrameFilter(socket), nil },
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Server && refusal.Code == amqp.AccessRefused {
		return nil, fmt.Errorf("check the URL's user name and password: %w", err)
	}
	// These two are the library's guesses when the connection ends with no word from RabbitMQ.
	if errors.Is(err, amqp.ErrCredentials) || errors.Is(err, amqp.ErrVhost) {
		return nil, errHandshakeCut
	}
	return conn, err
}

// tlsConfig reads the files at each dial, so that renewed certificates take effect.
func tlsConfig(uri amqp.URI) (*tls.Config, error) {
	config := &tls.Config{ServerName: cmp.Or(uri.ServerName, uri.Host)}
	if uri.CACertFile != "" {
		pem, err := os.ReadFile(uri.CACertFile)
		if err != nil {
			return nil, fmt.Errorf("read CA certificate: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(pem)
	}
	if uri.CertFile != "" && uri.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(uri.CertFile, uri.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("load client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

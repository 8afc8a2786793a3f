package hub

import "time"

// WithLinger lets a test on a slow machine still read the close frame that it waits for.
func WithLinger(c Config, linger time.Duration) Config {
	c.linger = linger
	return c
}

package session

import "github.com/thump/thump/internal/model"

// A Conn is a client's connection, as its dialect presents it. No method blocks or calls the session.
type Conn interface {
	// Close ends the connection with the dialect's code for the cause. Once it has ended, for
	// whatever cause, the dialect calls [Session.Closed].
	Close(cause Cause, reason string)
	// Unsubscribed says that the node has ended a subscription.
	Unsubscribed(channel string, reason Reason)
	SendAttempt(model.Attempt)
	SendTaskEnd(model.TaskEnd)
}

// A Cause is why the node closes a connection.
type Cause int

// The causes.
const (
	Restarting   Cause = iota // the node is stopping
	TryAgain                  // something that the connection needs cannot be read just now
	OverRate                  // the client sent too much
	BadToken                  // its token is invalid or revoked
	TokenExpired              // its token has expired, and a new one would be accepted
	Disconnected              // the backend asked for it
)

// A Reason is why the node ends a subscription.
type Reason string

// The reasons.
const (
	Expired   Reason = "expired"   // its channel token has expired
	Forbidden Reason = "forbidden" // the connection's new token does not grant it
	Removed   Reason = "removed"   // the backend removed the user from the channel
)

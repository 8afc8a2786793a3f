// Package model is Thump's vocabulary: targets, pushes, tasks, members, cursors, patterns and channel
// rules, with the rules for their names and times. It knows no frame, broker or store.
package model

// A Message is what a subscriber gets of a push, in whichever dialect it speaks.
type Message struct {
	ID    string
	Event string
	Data  []byte // valid JSON, as it was sent
	// Exclude is the id of a connection that is not sent the message.
	Exclude string
	// From is the user whose client sent the message. It is empty for a backend's.
	From string
}

// Size returns the bytes that the message's fields hold.
func (m Message) Size() int {
	return len(m.ID) + len(m.Event) + len(m.Data) + len(m.Exclude) + len(m.From)
}

// Shares reports whether m and other are copies of one message, as those of a push to a list are.
func (m Message) Shares(other Message) bool {
	return m.ID == other.ID && len(m.Data) > 0 && len(other.Data) > 0 && &m.Data[0] == &other.Data[0]
}

// A Push is a message that goes now to a target.
type Push struct {
	Message
	Target Target
	// List, if it is not empty, has the targets in place of Target.
	List     []Target
	Volatile bool
	// Key is what makes a push a repeat of an earlier one to its target: the id that its sender
	// chose. It is empty if the id was generated, since such a push cannot be a repeat.
	Key string
}

// Targets returns the push's list, or else its one target.
func (p *Push) Targets() []Target {
	if len(p.List) > 0 {
		return p.List
	}
	return []Target{p.Target}
}

// A Member is a user in a presence channel.
type Member struct {
	User string
	Info []byte // JSON, or empty
}

// Members lists a presence channel's members in order of user. A long list is cut short.
type Members struct {
	Listed []Member
	Total  int
}

package counts

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/thump/thump/internal/cluster/relay"
	"github.com/thump/thump/internal/model"
)

const (
	// answerWait is how long a node has to answer.
	answerWait = 1500 * time.Millisecond
	// lateAnswers is room in the queue for answers from nodes that were not expected to give one.
	lateAnswers = 16
)

// A poll asks the questions of one request. A node that leaves one unanswered is not waited for again.
type poll struct {
	*Counter
	peers      map[string]string // the other nodes' names, by lease
	unanswered []string
}

func (c *Counter) newPoll(ctx context.Context) (p *poll, err error) {
	p = &poll{Counter: c}
	if c.Bus == nil {
		return p, nil
	}
	p.peers, err = c.Cluster.Peers(ctx)
	return p, err
}

// ReceiveAnswer takes an answer from the relay. Only the node that asked reads it.
func (c *Counter) ReceiveAnswer(id string, body []byte) {
	if arrived, ok := c.waiting.Load(id); ok {
		select {
		case arrived.(chan []byte) <- bytes.Clone(body):
		default:
		}
	}
}

// ask returns this node's answer, and those of the others that come in time.
func (p *poll) ask(ctx context.Context, q question) ([]answer, error) {
	if len(p.peers) == 0 {
		return []answer{p.answer(q)}, nil
	}
	id, arrived := model.NewID(), make(chan []byte, len(p.peers)+lateAnswers)
	p.waiting.Store(id, arrived)
	defer p.waiting.Delete(id)
	if err := p.send(ctx, relay.Question, id, q); err != nil {
		return nil, err
	}
	answers, awaited, timeUp := []answer{p.answer(q)}, maps.Clone(p.peers), time.After(answerWait)
	for len(awaited) > 0 {
		select {
		case body := <-arrived:
			var a answer
			err := json.Unmarshal(body, &a)
			if _, expected := awaited[a.Lease]; expected && err == nil {
				delete(awaited, a.Lease)
				answers = append(answers, a)
			}
		case <-timeUp:
			p.giveUp(awaited)
			return answers, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return answers, nil
}

func (p *poll) giveUp(nodes map[string]string) {
	for lease, name := range nodes {
		delete(p.peers, lease)
		p.unanswered = append(p.unanswered, name)
	}
	slices.Sort(p.unanswered)
}

// sum adds up the nodes' figures, by channel.
func sum(answers []answer) map[string]Channel {
	totals := make(map[string]Channel, len(answers)*len(answers[0].Channels))
	for _, a := range answers {
		for _, c := range a.Channels {
			total := totals[c.Name]
			total.add(c)
			totals[c.Name] = total
		}
	}
	return totals
}

// lookUp returns the totals of the channels, in the order of their names.
func (p *poll) lookUp(ctx context.Context, names []string) ([]Channel, error) {
	answers, err := p.ask(ctx, question{Names: slices.Compact(slices.Sorted(slices.Values(names)))})
	if err != nil {
		return nil, err
	}
	totals, channels := sum(answers), make([]Channel, len(names))
	for i, name := range names {
		channels[i] = totals[name]
		channels[i].Name = name
	}
	return channels, nil
}

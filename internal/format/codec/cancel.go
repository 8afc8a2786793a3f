package codec

import (
	"cmp"

	"github.com/thump/thump/internal/model"
)

// Cancels reads one cancel or an array of them, and reports which it was.
func (p Parser) Cancels(body []byte) (cancels []model.Cancel, batch bool, err error) {
	return parseItems(p, body, func(o *Object, defaultID string) model.Cancel {
		o.Only("id", "group", "close")
		c := model.Cancel{ID: o.Key("id"), Group: o.Group(), Close: o.Span("close")}
		switch {
		case c.Group != "" && c.ID != "":
			o.Failf("id and group are both given; keep one")
		case c.Group == "" && o.Has("close"):
			o.Failf("close is only for a group; leave it out")
		case c.Group == "":
			c.ID = cmp.Or(c.ID, defaultID)
			o.Check(model.CheckName("id", c.ID))
		}
		return c
	})
}

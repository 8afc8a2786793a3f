package codec

import "github.com/thump/thump/internal/model"

// CheckTargets calls check with every target that a body names, as [model.Target.Channel] would: in
// a push, a task, a batch of either, or the task of a schedule. It reads no other field, so a body
// that passes may still be invalid.
func CheckTargets(body []byte, check func(channel string) error) error {
	_, _, err := parseItems(Parser{}, body, func(o *Object, _ string) struct{} {
		checkTargets(o, check)
		if task := o.Value("task"); task != nil {
			inner := newObject(task)
			checkTargets(inner, check)
			o.Check(inner.Err())
		}
		return struct{}{}
	})
	return err
}

func checkTargets(o *Object, check func(channel string) error) {
	if o.Has("user") || o.Has("users") {
		o.Check(check(model.Me))
	}
	if o.Bool("all") {
		o.Check(check(string(model.All)))
	}
	checkChannel := func(value []byte) {
		if value[0] != '"' {
			o.Failf("a channel must be a string in double quotes, not %s", model.Excerpt(value))
			return
		}
		channel := string(unquote(value))
		o.Check(model.CheckChannel(channel))
		o.Check(check(channel))
	}
	if channel := o.Value("channel"); channel != nil {
		checkChannel(channel)
	}
	switch channels := o.Value("channels"); {
	case channels == nil:
	case channels[0] != '[':
		o.Failf("channels must be an array of names, not %s", model.Excerpt(channels))
	default:
		for channel := range values(channels) {
			if o.Err() == nil {
				checkChannel(channel)
			}
		}
	}
}

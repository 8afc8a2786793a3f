package codec

import (
	"strconv"

	"github.com/thump/thump/internal/model"
)

// List reads an array of up to most items. read gets each as the only field of an object, under a
// name such as "users[3]", so that a fault says which item it is in.
func List[T any](o *Object, name string, most int, read func(item *Object, name string) T) (items []T) {
	array := o.Value(name)
	if array == nil {
		return nil
	}
	if array[0] != '[' {
		o.Failf("%s must be an array, as […], not %s", name, model.Excerpt(array))
		return nil
	}
	item := &Object{fields: make([]field, 1)}
	for value := range values(array) {
		if len(items) == most {
			o.Failf("%s has more than %d items, which is the limit", name, most)
			return nil
		}
		label := name + "[" + strconv.Itoa(len(items)) + "]"
		item.fields[0] = field{[]byte(label), value}
		item.Require(label)
		items = append(items, read(item, label))
		if item.err != nil {
			o.Check(item.err)
			return nil
		}
	}
	return items
}

// Within reads a field that is an object, and makes its faults o's own.
func Within[T any](o *Object, name string, read func(*Object) T) (result T) {
	value := o.Value(name)
	if value == nil {
		o.Require(name)
		return result
	}
	inner := newObject(value)
	result = read(inner)
	if inner.err != nil {
		o.Check(model.CodeOf(inner.err).Errorf("%s: %v", name, inner.err))
	}
	return result
}

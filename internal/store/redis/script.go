package redis

import (
	"embed"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

//go:embed *.lua
var lua embed.FS

// script joins the prelude and the named files. Every script runs on a Redis that is out of
// memory, since some free it; new work is held back by [Store.Reserve].
func script(names ...string) *goredis.Script {
	var source strings.Builder
	source.WriteString("#!lua flags=allow-oom\n" + luaFile("prelude"))
	for _, name := range names {
		source.WriteString(luaFile(name))
	}
	return goredis.NewScript(source.String())
}

func luaFile(name string) string {
	text, err := lua.ReadFile(name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// fields reads the words at the start of a text that a script wrote.
type fields string

func (f *fields) word() string {
	word, rest, _ := strings.Cut(string(*f), " ")
	*f = fields(rest)
	return word
}

// next reads a number.
func (f *fields) next() uint64 {
	number, _ := strconv.ParseUint(f.word(), 10, 64)
	return number
}

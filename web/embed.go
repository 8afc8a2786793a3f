// Package web holds what a node serves to browsers: the client and the
// console. They are plain ES modules with no build step, so the files in this
// directory are the files that a browser gets. It knows nothing of routes.
package web

import "embed"

// Files has thump.js, and the console under console/.
//
//go:embed thump.js console
var Files embed.FS

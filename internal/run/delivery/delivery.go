// Package delivery gets an input to a program.
package delivery

import (
	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

// Delivery is the way in which one program takes its input.
type Delivery struct {
	Form input.Form
	// Blank is the seed of a campaign that was given none, and BlankName its name.
	Blank     input.Input
	BlankName string
}

// For returns a program's delivery.
func For(p exec.Program) Delivery {
	if p.Socket != "" {
		form := input.Form{Kind: "message", List: true}
		return Delivery{form, form.Of([]byte("hello\r\n")), "hello"}
	}
	form := input.Form{Kind: "file"}
	return Delivery{form, form.Of([]byte(" ")), "space"}
}
